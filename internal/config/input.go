package config

import (
	"cmp"
	"time"
)

// Input says how drops are found and read.
type Input struct {
	Dialect string   `yaml:"dialect"`
	Settle  Duration `yaml:"settle"`
	Poll    Duration `yaml:"poll"`
	Horizon Duration `yaml:"horizon"`
}

func defaultInput() Input {
	return Input{Dialect: "rfc4180", Settle: Duration{10 * time.Second}, Poll: Duration{30 * time.Second}}
}

func (f *Feed) checkInput(_ string) error {
	return cmp.Or(
		f.oneOf("input.dialect", f.Input.Dialect, "rfc4180"),
		f.require(f.Input.Poll.Duration > 0, "input.poll", "must be more than 0"),
	)
}
