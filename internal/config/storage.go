package config

import "github.com/baler/baler/internal/storage"

// Storage says how the table's files are made, and how HDFS is reached.
type Storage struct{}

func defaultStorage() Storage { return Storage{} }

func (f *Feed) checkStorage(_ string) error { return nil }

// Options returns the settings as storage.Open takes them.
func (s Storage) Options() storage.Options { return storage.Options{} }
