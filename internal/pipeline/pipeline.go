// Package pipeline joins a feed's stages, and says who may use them when.
//
// The intake of live drops only adds to the buffer, so it runs beside all other work. That work is done
// by workers, the sidecar's publisher and the jobs, which take turns at the table. A job pauses often,
// and whoever waits then goes first. After any failure the pipeline starts over as after a crash.
package pipeline

import (
	"errors"
	"sync/atomic"

	"github.com/baler/baler/buffer"
	"github.com/baler/baler/internal/announce"
	"github.com/baler/baler/internal/config"
	"github.com/baler/baler/internal/flush"
	"github.com/baler/baler/internal/inventory"
	"github.com/baler/baler/internal/panics"
	"github.com/baler/baler/internal/report"
	"github.com/baler/baler/internal/stage"
	"github.com/baler/baler/internal/state"
	"github.com/baler/baler/internal/storage"
	"github.com/baler/baler/internal/table"
)

// A Connection is a feed's settings, and the places that they name.
type Connection struct {
	Config  *config.Feed
	Landing storage.FS
	Table   table.Location
}

// A Pipeline is a state joined to its table. Any goroutine may use it.
type Pipeline struct {
	*stage.Common
	State *state.State

	connection atomic.Pointer[Connection]
	// admits says that drops may be taken in: the table has not refused the feed, though it may be out of reach.
	admits atomic.Bool
	// generation counts the times that every folder has had to be listed again, as when the state forgot its drops.
	generation atomic.Int64

	// intakeTurn is held to take in live drops. tableTurn is held for all other work, and guards shared.
	// Whoever needs both takes tableTurn first.
	intakeTurn, tableTurn *Turn
	shared
}

// shared is what one holder of the table's turn leaves to the next.
type shared struct {
	// attached is nil until a worker has attached the table, and again after a failure.
	attached *inventory.Inventory
	// attachedBy has the settings by which the table is defined.
	attachedBy *config.Feed
	// former is the table from before a failure, which stays open so that its lock is not released.
	former    table.Format
	announcer announce.Announcer
	reserved  flush.Reservation
	// setbacks last as long as any attempt is under way. Otherwise the publisher would try a failing partition at
	// every poll, and each failure would make a long job start over.
	setbacks stage.Setbacks
	attempts int
	// epoch counts the times that the table was detached. failure is what caused the last. It is nil if
	// that was put right, so that paused work may run again.
	epoch   int
	failure error
	// exclusive says that the holder has the intake's turn too.
	exclusive bool
}

// New touches neither landing area nor table. announced is called when on_publish has ended.
func New(common *stage.Common, s *state.State, c *Connection, announced func()) *Pipeline {
	p := &Pipeline{Common: common, State: s, intakeTurn: NewTurn(), tableTurn: NewTurn()}
	p.connection.Store(c)
	p.announcer.Ended = announced
	return p
}

// Connection returns the one in force.
func (p *Pipeline) Connection() *Connection { return p.connection.Load() }

// Reconnect waits until both sides are idle, lets go of the table, and goes on with the connection that
// change returns.
func (p *Pipeline) Reconnect(change func() *Connection) {
	p.tableTurn.take()
	defer p.tableTurn.Give()
	_ = p.Exclusive(func() error {
		p.detach(nil)
		p.releaseFormerLock()
		p.announcer.Stop()
		p.admits.Store(false)
		p.Rescan()
		p.connection.Store(change())
		return nil
	})
}

// Close lets go of the table and the state. Buffered rows stay buffered.
func (p *Pipeline) Close() error {
	err := panics.CatchFunc(func() { p.Reconnect(p.Connection) })
	return errors.Join(err, p.State.Close())
}

// Overview reads only the state, and waits for no turn.
func (p *Pipeline) Overview() (o *report.Overview, err error) {
	p.State.Read(func(b *buffer.Buffer) { o, err = report.NewOverview(p.State.Dir(), p.Connection().Config, b, p.Common) })
	return o, err
}

// Exclusive runs work while no live drop is being taken in. The caller must have the table's turn, and may
// be within Exclusive already.
func (p *Pipeline) Exclusive(work func() error) error {
	if !p.exclusive {
		p.intakeTurn.take()
		p.exclusive = true
		defer func() { p.exclusive = false; p.intakeTurn.Give() }()
	}
	return work()
}

// detach has the next attach start afresh. The lock stays until then, so that a failure does not give
// the table away to a rival.
func (p *Pipeline) detach(failure error) {
	if p.epoch, p.failure = p.epoch+1, failure; p.attached != nil {
		p.former, p.attached = p.attached.Table, nil
	}
}

func (p *Pipeline) releaseFormerLock() {
	if former := p.former; former != nil {
		p.former = nil
		_ = former.Close() // a lock that stays behind is taken over
	}
}
