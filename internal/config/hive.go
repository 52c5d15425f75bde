package config

// Hive names the metastore and the table in it.
type Hive struct {
	Metastore string `yaml:"metastore"`
	Table     string `yaml:"table"`
}

func defaultHive() Hive { return Hive{} }

func (f *Feed) checkHive() error { return nil }
