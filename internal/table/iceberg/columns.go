package iceberg

import (
	"maps"
	"slices"
	"strings"

	ice "github.com/apache/iceberg-go"

	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/table/iceberg/catalog"
)

// newTable returns the schema and the partitioning of a table that is to be created.
func newTable(def *schema.Table) (*ice.Schema, ice.PartitionSpec) {
	var fields []ice.NestedField
	var partitioning []ice.PartitionField
	for i, c := range slices.Concat(def.Columns, def.PartitionColumns()) {
		fields = append(fields, ice.NestedField{ID: i + 1, Name: c.Name, Type: catalog.IcebergType(c.Type)})
		if i >= len(def.Columns) {
			partitioning = append(partitioning, ice.PartitionField{
				SourceIDs: []int{i + 1}, FieldID: ice.PartitionDataIDStart + len(partitioning), Name: c.Name, Transform: ice.IdentityTransform{},
			})
		}
	}
	return ice.NewSchema(0, fields...), ice.NewPartitionSpec(partitioning...)
}

// definition returns the stored one, with the columns that other engines have added and baler can write.
func (s *state) definition() (*schema.Table, error) {
	def, _, err := s.bind(s.stored)
	if err != nil {
		return nil, err
	}
	def.Columns, def.Iceberg.Others = slices.Clone(def.Columns), slices.Clone(def.Iceberg.Others)
	for _, field := range s.unknownFields(def) {
		name := schema.ColumnName(field.Name)
		if t, known := catalog.TypeOf(field.Type); known && name != "" && def.Iceberg.IDs[name] == 0 && len(def.Columns) < schema.MaxColumns {
			def.Columns, def.Iceberg.Others = append(def.Columns, schema.Column{Name: name, Type: t}), append(def.Iceberg.Others, name)
			def.Iceberg.IDs[name] = field.ID
		}
	}
	return def, nil
}

// unknownFields returns those of the table that are no column of a bound definition.
func (s *state) unknownFields(def *schema.Table) []ice.NestedField {
	ids := slices.Collect(maps.Values(def.Iceberg.IDs))
	return slices.DeleteFunc(s.CurrentSchema().Fields(), func(f ice.NestedField) bool { return slices.Contains(ids, f.ID) })
}

// idsByName gives the field that each name stands for in a file without ids. The table's mapping has earlier names too.
func (s *state) idsByName() map[string]int {
	ids := map[string]int{}
	for _, field := range slices.Concat(s.CurrentSchema().NameMapping(), s.NameMapping()) {
		for _, name := range field.Names {
			ids[strings.ToLower(name)] = field.ID()
		}
	}
	return ids
}

// bind returns a copy of a definition that has the table's field ids, and the fields that the table
// lacks. A column follows its id through a renaming. One that was dropped is still written, for no reader.
func (s *state) bind(def *schema.Table) (bound *schema.Table, missing []ice.NestedField, err error) {
	var known map[string]int
	if s.stored != nil {
		known = s.stored.Iceberg.IDs
	}
	bound, fields := new(*def), s.CurrentSchema().Fields()
	bound.Iceberg = &schema.Iceberg{Name: def.Iceberg.Name, Others: def.Iceberg.Others, IDs: map[string]int{}, LastID: s.LastColumnID()}
	owners := map[int]string{}
	for _, c := range slices.Concat(def.Columns, def.PartitionColumns()) {
		at := slices.IndexFunc(fields, func(f ice.NestedField) bool { return f.ID == known[c.Name] })
		if at < 0 {
			// Another engine's column that it has dropped and added again with another type is a new one.
			at = slices.IndexFunc(fields, func(f ice.NestedField) bool {
				return schema.ColumnName(f.Name) == c.Name && (!def.OfOthers(c.Name) || f.Type.Equals(catalog.IcebergType(c.Type)))
			})
		}
		id := known[c.Name]
		switch {
		case at >= 0:
			id, err = fields[at].ID, s.checkType(def, c, fields[at].Type)
		case id == 0:
			bound.Iceberg.LastID++
			id = bound.Iceberg.LastID
			missing = append(missing, ice.NestedField{ID: id, Name: c.Name, Type: catalog.IcebergType(c.Type)})
		case hasRole(def, c.Name):
			err = refusal("the column %s was dropped from %s, and baler cannot tell retries or partitions without it", c.Name, s.store.fs)
		}
		if err == nil && owners[id] != "" {
			err = refusal("in %s, one column stands for both %s and %s, since it was renamed: give it its old name back", s.store.fs, owners[id], c.Name)
		}
		if err != nil {
			return nil, nil, err
		}
		bound.Iceberg.IDs[c.Name], owners[id] = id, c.Name
	}
	for _, f := range fields {
		if name := owners[f.ID]; f.Required && !slices.Contains(def.Key, name) && name != schema.DayColumn && name != schema.HourColumn {
			return nil, nil, refusal("the column %s of %s is required, and baler may write NULL there: drop its NOT NULL", f.Name, s.store.fs)
		}
	}
	return bound, missing, s.checkPartitioning(bound)
}

func hasRole(def *schema.Table, column string) bool {
	return slices.Contains(def.Key, column) || slices.Contains([]string{def.OrderBy, def.PartitionFrom, schema.DayColumn, schema.HourColumn}, column)
}

// checkType lets another engine widen any column but a key, whose hashes are made of its bytes.
func (s *state) checkType(def *schema.Table, c schema.Column, found ice.Type) error {
	want := catalog.IcebergType(c.Type)
	if want.Equals(found) {
		return nil
	}
	if slices.Contains(def.Key, c.Name) {
		return refusal("the key %s is %s in %s, and was written as %s. baler cannot tell retries by a key of another type", c.Name, found, s.store.fs, want)
	}
	wide, _ := catalog.TypeOf(found)
	if want.Equals(ice.Int32Type{}) && wide.Kind == schema.BigInt || c.Type.Kind == schema.Float && wide.Kind == schema.Double ||
		c.Type.Kind == schema.Decimal && wide.Kind == schema.Decimal && wide.Scale == c.Type.Scale && wide.Precision > c.Type.Precision {
		return nil
	}
	return refusal("the column %s is %s in %s, and the feed has it as %s", c.Name, found, s.store.fs, want)
}

func (s *state) checkPartitioning(def *schema.Table) error {
	spec, want := s.PartitionSpec(), def.PartitionColumns()
	fits := spec.NumFields() == len(want)
	for i := 0; fits && i < len(want); i++ {
		field := spec.Field(i)
		fits = field.SourceID() == def.Iceberg.IDs[want[i].Name] && field.Transform.Equals(ice.IdentityTransform{}) && field.FieldID >= spec.Field(0).FieldID
	}
	if fits {
		return nil
	}
	var found []string
	for _, field := range spec.Fields() {
		found = append(found, field.Name)
	}
	return refusal("the partition spec of %s is (%s), and baler needs (%s), each as it is: change it back",
		s.store.fs, strings.Join(found, ", "), strings.Join(want.Names(), ", "))
}
