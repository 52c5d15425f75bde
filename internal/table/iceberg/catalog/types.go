package catalog

import (
	ice "github.com/apache/iceberg-go"

	"github.com/baler/baler/internal/schema"
)

var types = map[schema.Kind]ice.Type{
	schema.String: ice.StringType{}, schema.Boolean: ice.BooleanType{}, schema.Int: ice.Int32Type{}, schema.BigInt: ice.Int64Type{},
	schema.Float: ice.Float32Type{}, schema.Double: ice.Float64Type{}, schema.Date: ice.DateType{}, schema.Timestamp: ice.TimestampTzType{},
}

// IcebergType returns the type that a column has in Iceberg.
func IcebergType(t schema.Type) ice.Type {
	switch t.Kind {
	case schema.Decimal:
		return ice.DecimalTypeOf(t.Precision, t.Scale)
	case schema.TinyInt, schema.SmallInt:
		return types[schema.Int]
	}
	return types[t.Kind]
}

// TypeOf is the reverse of IcebergType, for the types that baler has.
func TypeOf(t ice.Type) (_ schema.Type, known bool) {
	if decimal, is := t.(ice.DecimalType); is {
		return schema.Type{Kind: schema.Decimal, Precision: decimal.Precision(), Scale: decimal.Scale()}, true
	}
	for kind, candidate := range types {
		if candidate.Equals(t) {
			return schema.Type{Kind: kind, Micros: kind == schema.Timestamp}, true
		}
	}
	return schema.Type{}, false
}
