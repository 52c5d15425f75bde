package monitor

import (
	"sync"
	"time"

	"github.com/coreos/go-systemd/v22/daemon"
)

// startWithin is how long a start may wait for its tables before it counts as ready without them.
const startWithin = 5 * time.Second

// Starting runs a start, and reports the sidecar ready once that has succeeded. One that is held
// up by an outage is ready too: it must not keep the application's pod or unit from starting.
func (m *Monitor) Starting(start func() error) error {
	ready := sync.OnceFunc(func() {
		m.ready.Store(true)
		m.tellSystemd(daemon.SdNotifyReady)
	})
	defer time.AfterFunc(startWithin, ready).Stop()
	err := start()
	if err == nil {
		ready()
	}
	return err
}

// Reloading runs a reload. Whatever comes of it, the sidecar is ready throughout.
func (m *Monitor) Reloading(reload func()) {
	m.tellSystemd(daemon.SdNotifyReloading + "\n" + daemon.SdNotifyMonotonicUsec())
	reload()
	m.tellSystemd(daemon.SdNotifyReady)
}

// Stopping reports that the sidecar is on its way out.
func (m *Monitor) Stopping() {
	m.ready.Store(false)
	m.tellSystemd(daemon.SdNotifyStopping)
}

func (m *Monitor) tellSystemd(state string) {
	if _, err := daemon.SdNotify(false, state); err != nil {
		m.env.Log.Warn("systemd was not notified", "cause", err)
	}
}
