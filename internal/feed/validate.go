package feed

import (
	"context"

	"github.com/baler/baler/internal/config"
	"github.com/baler/baler/internal/hive"
	"github.com/baler/baler/internal/stage"
	"github.com/baler/baler/internal/storage"
	"github.com/baler/baler/internal/table/formats"
)

// A Validation is about a feed whose settings nothing refuses.
type Validation struct {
	Feed string `json:"feed"`
	// Notes name what could not be checked.
	Notes []string `json:"notes"`
}

// Validate returns the refusal that a feed would meet, without taking its state or writing anything.
func Validate(ctx context.Context, cfg *config.Feed, env stage.Env) (*Validation, error) {
	v := &Validation{Feed: cfg.Name, Notes: []string{}}
	note := func(what string, err error) error {
		if err != nil && !stage.Refusal(err) {
			v.Notes, err = append(v.Notes, what+": "+err.Error()), nil
		}
		return err
	}
	landing, err := env.Open(cfg.Landing, cfg.Storage.Options())
	if err != nil {
		return nil, err
	}
	defer landing.Close()
	_, err = landing.Stat(".")
	_ = note("the landing area cannot be reached", err)

	table, err := env.Open(cfg.Table, cfg.Storage.Options())
	if err != nil {
		return nil, err
	}
	defer table.Close()
	location := formats.Open(cfg, table, env.Log)
	defer location.Close()
	stored, err := location.Definition(ctx)
	reached := storage.UnlessMissing(err) == nil
	if !reached && note("the table was not compared", err) != nil {
		return nil, err
	}
	if stored == nil && len(cfg.Columns) == 0 {
		v.Notes = append(v.Notes, "the columns will be inferred from the first drops")
		return v, nil
	}
	def, err := cfg.Define(stored, nil)
	if err == nil && cfg.Hive.Metastore == "" && reached {
		err = location.Check(ctx, def)
	} else if err == nil && cfg.Hive.Metastore != "" {
		metastore := hive.New(cfg)
		defer metastore.Close()
		err = note("the Hive table was not compared", metastore.Check(ctx, def))
	}
	return v, err
}
