// Package history is a test. It puts a feed through random histories of drops, commands, kills and
// mishaps, and holds the outcome against a model that shares no code with baler's own records.
// docs/guarantees.md says what it checks, and how to run it.
package history
