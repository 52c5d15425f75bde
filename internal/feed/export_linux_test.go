package feed

// Watch does what Run does before each pass.
func (f *Feed) Watch() { f.watcher.places.scanner.Watch() }
