package sidecar

import (
	"github.com/baler/baler/internal/config"
	"github.com/baler/baler/internal/stage"
)

// CheckFree returns the error that Start would if another baler has a feed's state. It starts nothing.
func CheckFree(cfg *config.Config, env stage.Env) error {
	opened, err := (&Sidecar{env: env, state: cfg.State}).open(cfg, nil)
	if err != nil {
		return err
	}
	return stop(opened)
}
