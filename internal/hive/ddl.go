package hive

import (
	"fmt"
	"strings"

	hms "github.com/beltran/gohive/hive_metastore"

	"github.com/baler/baler/internal/config"
	"github.com/baler/baler/internal/schema"
)

// DDL returns the statement that creates the feed's table in Hive, Spark or Impala.
func DDL(feed *config.Feed, def *schema.Table) string {
	return fmt.Sprintf("CREATE EXTERNAL TABLE IF NOT EXISTS %s (\n  %s\n)\nPARTITIONED BY (%s)\nSTORED AS PARQUET\nLOCATION %s;\n",
		quoteTable(nameOf(feed)), declare(fields(def.Columns), ",\n  "), declare(partitionKeys(def), ", "), quoteText(LocationOf(feed)))
}

func declare(columns []*hms.FieldSchema, separator string) string {
	declarations := make([]string, len(columns))
	for i, c := range columns {
		declarations[i] = quoteName(c.Name) + " " + c.Type
	}
	return strings.Join(declarations, separator)
}

func quoteName(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

func quoteTable(name config.HiveName) string {
	return quoteName(name.Database) + "." + quoteName(name.Table)
}

// Hive's shells end a statement at any semicolon, and fill in ${...} even between quotes.
var textEscapes = strings.NewReplacer(`\`, `\\`, `'`, `\'`, "\n", `\n`, "\r", `\r`, ";", `\073`, "$", `\044`)

func quoteText(text string) string { return "'" + textEscapes.Replace(text) + "'" }
