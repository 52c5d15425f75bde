#!/bin/bash
# Makes the fixtures with the real programs: gzip, bzip2, zstd, lzop, lz4, and Hadoop by way of Maven.
# Each name starts with that of the text it holds: rows, long (rows 200 times), tiny or empty.
set -euo pipefail
cd "$(dirname "$0")"
jars=$(mktemp -d)
trap 'rm -r "$jars"' EXIT
for artifact in org.apache.hadoop:hadoop-client-{api,runtime}:3.4.1 org.slf4j:slf4j-{api,nop}:1.7.36 \
  org.xerial.snappy:snappy-java:1.1.10.4 org.lz4:lz4-java:1.7.1; do
  mvn -q dependency:copy -Dartifact="$artifact" -DoutputDirectory="$jars"
done
hadoop() { java -Xmx128m -cp "$jars/*" Compress.java "$@"; }
long() { for _ in {1..200}; do cat rows.csv; done; }
members() { head -n 40 rows.csv | "$@" && tail -n +41 rows.csv | "$@"; }

for i in {1..100}; do echo "e$i,2026-03-01 07:00:00,$((i * 37 % 100)).50"; done >rows.csv

members gzip >rows.members.gz
members bzip2 >rows.members.bz2
members zstd >rows.members.zst
members lzop >rows.members.lzo
members lz4 -B4 >rows.members.lz4
members hadoop deflate 100 >rows.members.deflate
lzop -9 --crc32 -CC -c rows.csv >rows.crc.lzo
lzop -1 -CC -c rows.csv >rows.adler.lzo
echo a,b | lzop -CC >tiny.stored.lzo
lzop </dev/null >empty.lzo
long | lzop -9 >long.lzo
long | zstd >long.zst
long | zstd --long=28 >refused.window.zst
hadoop bzip2 100 <rows.csv >rows.hadoop.bz2
for codec in snappy lz4; do
  hadoop $codec 100 <rows.csv >rows.blocks.$codec
  hadoop $codec 9999 <rows.csv >rows.chunks.$codec
  hadoop $codec 100 </dev/null >empty.$codec
done
