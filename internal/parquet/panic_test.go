package parquet

import (
	"testing"

	parquetgo "github.com/parquet-go/parquet-go"
	"github.com/stretchr/testify/assert"

	"github.com/baler/baler/internal/panics"
	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/storage"
)

func TestOnlyTheDecodersPanicIsDamage(t *testing.T) {
	f := &File{witness: new(storage.Witness)}
	assert.ErrorAs(t, f.guard(func() error { parquetgo.ValueOf(struct{}{}); return nil }), new(*DamagedError))
	err := f.guard(func() error { panic("a bug") })
	assert.NotErrorAs(t, err, new(*DamagedError))
	assert.ErrorContains(t, err, "panic_test.go")
}

func TestAPanicInAnEncoderIsItsError(t *testing.T) {
	err := new(Encoder).Encode(new(Group), &schema.Table{Columns: schema.Columns{{Name: "a"}}}, 0, Options{Compression: "none"}, []schema.Slice{{To: 1}}) // which has no batch
	assert.True(t, panics.In(err))
}
