-- Sets {{.Table}} beside its drops: one line for each {{.Unit}}, whose verdict is agree or differ.
-- Run it after `baler flush`. It cannot see rows that are still buffered or drops that are gone, and
-- leaves out as rejects the values that only baler reads, such as 1,234.50.
SET spark.sql.session.timeZone=UTC;
SET spark.sql.ansi.enabled=false;
{{- with .Create}}

-- The drops must have these columns in this order. If a table reads them already, see --source-table.
{{.}}
{{- end}}

WITH fields AS (
  SELECT concat(`dt`, ' ', lpad(CAST(`hour` AS string), 2, '0')) AS baler_folder
  {{- range .Columns}},
    {{.Text}} AS {{.Name}}
  {{- end}}
  FROM {{.Source}}
  WHERE {{.SourceDays}}
), copies AS (
  SELECT baler_folder
  {{- range .Columns}},
    {{.Value}} AS {{.Name}}
  {{- end}}
  FROM fields
  WHERE {{join .Readable "\n    AND "}}
), sides AS (
  SELECT 'drops' AS baler_side, {{.Landed}} AS baler_hour, {{.Names}} FROM copies
  UNION ALL
  SELECT 'table' AS baler_side, concat(`dt`, ' ', `hour`) AS baler_hour, {{.Names}} FROM {{.Table}}
  WHERE {{.TableDays}}
), digests AS (
  SELECT *, {{.Key}} AS baler_key, md5(concat_ws(':',
    {{join .Digest ",\n    "}})) AS baler_digest
  FROM sides
), published AS (
  SELECT *,
    max(if(baler_side = 'table', baler_hour, NULL)) OVER (PARTITION BY baler_key) AS baler_table_hour,
    max(if(baler_side = 'table', baler_digest, NULL)) OVER (PARTITION BY baler_key) AS baler_table_digest
  FROM digests
), ranked AS (
  -- Where the order of reading decides, which SQL cannot know, any outcome that it allows is right.
  SELECT *,
    coalesce(max(if(baler_hour = baler_table_hour, baler_hour, NULL)) OVER (PARTITION BY baler_side, baler_key),
      min(baler_hour) OVER (PARTITION BY baler_side, baler_key)) AS baler_home,
    row_number() OVER (PARTITION BY baler_side, baler_key ORDER BY {{.Winner}}) AS baler_rank
  FROM published
), entries AS (
  SELECT baler_side, baler_hour, baler_key, baler_digest, {{.Names}} FROM ranked
  UNION ALL
  SELECT 'winners' AS baler_side, baler_home AS baler_hour, baler_key, baler_digest, {{.Names}} FROM ranked
  WHERE baler_side = 'drops' AND baler_rank = 1
), periods AS (
  SELECT substr(baler_hour, 1, {{.PeriodLength}}) AS baler_period
  {{- range .Figures}},
    {{.Value}} AS {{.Name}}
  {{- end}}
  FROM entries
  WHERE baler_hour BETWEEN {{.From}} AND {{.To}}
  GROUP BY substr(baler_hour, 1, {{.PeriodLength}})
)
SELECT baler_period AS `period`,
  if(winners_rows = table_rows AND winners_checksum = table_checksum, 'agree', 'differ') AS verdict,
  round(1 - drops_keys / greatest(drops_rows, 1L), 6) AS drops_duplicate_share
{{- range .Figures}},
  {{.Name}}
{{- end}}
FROM periods
ORDER BY `period`;
