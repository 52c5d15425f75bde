package hive

import (
	"fmt"
	"strings"

	"github.com/baler/baler/internal/config"
)

// PlainSerDe is that of a table that is STORED AS TEXTFILE.
const PlainSerDe = "org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe"

// DeclareLZO returns the statements that have a table read its files with hadoop-lzo. A partition
// keeps the format that it was made with, so each, named as dt=2026-03-01/hour=07, gets its own.
func DeclareLZO(table config.HiveName, serDe string, partitions []string) []string {
	const format = "SET FILEFORMAT\n  INPUTFORMAT 'com.hadoop.mapred.DeprecatedLzoTextInputFormat'" +
		"\n  OUTPUTFORMAT 'org.apache.hadoop.hive.ql.io.HiveIgnoreKeyTextOutputFormat'\n  SERDE "
	statements := []string{fmt.Sprintf("ALTER TABLE %s %s%s;", quoteTable(table), format, quoteText(serDe))}
	for _, name := range partitions {
		spec, values := strings.Split(name, "/"), partitionValues(name)
		for i, folder := range spec {
			key, _, _ := strings.Cut(folder, "=")
			spec[i] = quoteName(key) + "=" + quoteText(values[i])
		}
		statements = append(statements,
			fmt.Sprintf("ALTER TABLE %s PARTITION (%s) %s%s;", quoteTable(table), strings.Join(spec, ", "), format, quoteText(serDe)))
	}
	return statements
}

// PathOf returns a location without its scheme and host, which the metastore may spell otherwise.
func PathOf(location string) string {
	_, _, dir := splitLocation(location)
	return dir
}
