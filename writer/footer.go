package writer

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	stored "github.com/baler/baler/internal/footer"
	"github.com/baler/baler/internal/schema"
)

const (
	magic        = "PAR1"
	tableKey     = "baler.table"
	fileKey      = "baler.file"
	partitionKey = "baler.partition"
	// createdBy has the form that Java readers need before they trust the statistics of strings.
	createdBy = "baler version 1.0.0 (build format-1)"
)

var le = binary.LittleEndian

var marshal = stored.Marshal

// footer returns all that follows the row groups. Impala before 4.3 needs version 1.
func footer(def *schema.Table, p schema.Hour, name string, groups []format.RowGroup) []byte {
	meta := stored.File{
		Version: 1,
		Schema:  []format.SchemaElement{{Name: "hive_schema", NumChildren: thrift.New(int32(len(def.Columns)))}},
		KeyValueMetadata: []format.KeyValue{
			{Key: tableKey, Value: string(encodeDefinition(def, fileVersion))},
			{Key: fileKey, Value: name}, {Key: partitionKey, Value: p.String()},
			// Without this, Hive 4 takes days before 1582 for Julian ones.
			{Key: "writer.date.proleptic", Value: "true"},
		},
		CreatedBy: createdBy,
	}
	for _, c := range def.Columns {
		meta.Schema = append(meta.Schema, element(c))
		meta.ColumnOrders = append(meta.ColumnOrders, format.ColumnOrder{Value: &format.TypeDefinedOrder{}})
	}
	for _, g := range groups {
		meta.NumRows += g.NumRows
		meta.RowGroups = append(meta.RowGroups, stored.Store(g))
	}
	meta.KeyValueMetadata = append(meta.KeyValueMetadata, checksumOf(&meta))
	encoded := marshal(&meta)
	return append(le.AppendUint32(encoded, uint32(len(encoded))), magic...)
}

// notesOfVersion1 is how many notes a footer had before it named its partition and had a checksum.
const notesOfVersion1 = 3

// checksumOf returns the last note of a footer, which covers all the rest of it.
func checksumOf(meta *stored.File) format.KeyValue {
	return format.KeyValue{Key: "baler.crc32", Value: fmt.Sprintf("%08x", crc32.ChecksumIEEE(marshal(meta)))}
}

// element describes a column as Hive's own writer does. Hive 2.3 fails on a type length anywhere
// but on a decimal.
func element(c schema.Column) format.SchemaElement {
	e := format.SchemaElement{Name: c.Name, Type: thrift.New(physical(c.Type)), RepetitionType: thrift.New(format.Optional)}
	annotate := func(converted deprecated.ConvertedType, logical format.LogicalTypeValue) {
		e.ConvertedType, e.LogicalType.Value = thrift.New(converted), logical
	}
	switch t := c.Type; {
	case t.Kind == schema.String:
		annotate(deprecated.UTF8, &format.StringType{})
	case t.Kind == schema.TinyInt:
		annotate(deprecated.Int8, &format.IntType{BitWidth: 8, IsSigned: true})
	case t.Kind == schema.SmallInt:
		annotate(deprecated.Int16, &format.IntType{BitWidth: 16, IsSigned: true})
	case t.Kind == schema.Date:
		annotate(deprecated.Date, &format.DateType{})
	case t.Micros:
		annotate(deprecated.TimestampMicros, &format.TimestampType{IsAdjustedToUTC: true, Unit: format.TimeUnit{Value: &format.MicroSeconds{}}})
	case t.Kind == schema.Decimal:
		annotate(deprecated.Decimal, &format.DecimalType{Scale: int32(t.Scale), Precision: int32(t.Precision)})
		e.TypeLength, e.Scale, e.Precision = thrift.New(int32(t.Width())), thrift.New(int32(t.Scale)), thrift.New(int32(t.Precision))
	}
	return e
}

var physicalTypes = [...]format.Type{
	schema.String: format.ByteArray, schema.Boolean: format.Boolean, schema.Decimal: format.FixedLenByteArray,
	schema.TinyInt: format.Int32, schema.SmallInt: format.Int32, schema.Int: format.Int32, schema.BigInt: format.Int64,
	schema.Float: format.Float, schema.Double: format.Double, schema.Date: format.Int32, schema.Timestamp: format.Int96,
}

func physical(t schema.Type) format.Type {
	if t.Micros {
		return format.Int64
	}
	return physicalTypes[t.Kind]
}
