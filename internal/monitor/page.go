package monitor

import (
	"bytes"
	"embed"
	"html/template"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/baler/baler/buffer"
)

// The page has no script, and the browser is told to load nothing for it.
const contentPolicy = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'"

// shownCauses keeps the list of rejects to a glance.
const shownCauses = 6

//go:embed page.html page.css
var pageFiles embed.FS

var pageTemplate = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("page.html").Funcs(template.FuncMap{
		"number": number[int], "rows": number[int64], "count": count[int], "size": size[int64], "percent": percent,
		"span": span, "public": public, "quoted": func(text string) []string { return strings.Split(text, "`") },
		"odd": func(n int) bool { return n%2 == 1 },
	}).ParseFS(pageFiles, "*"))
})

// A feedPage is one feed's part of the page.
type feedPage struct {
	*facts
	Alerts      []Reading
	Rejects     []buffer.RejectTally
	RejectCount int
	OtherCauses int
}

func (m *Monitor) servePage(w http.ResponseWriter, _ *http.Request) {
	watches := m.watched()
	page := struct {
		Now     time.Time
		Feeds   []*feedPage
		Alerts  int
		Savings []*saving
		Started bool
	}{Now: m.env.Now().UTC(), Savings: m.savings(), Started: watches != nil}
	for _, watch := range watches {
		p := &feedPage{facts: m.facts(watch)}
		p.Alerts = p.health().Alerts
		p.Rejects, p.RejectCount = p.recentRejects()
		if len(p.Rejects) > shownCauses {
			p.Rejects, p.OtherCauses = p.Rejects[:shownCauses], len(p.Rejects)-shownCauses
		}
		page.Feeds, page.Alerts = append(page.Feeds, p), page.Alerts+len(p.Alerts)
	}
	var text bytes.Buffer
	if err := pageTemplate().Execute(&text, page); err != nil {
		m.env.Log.Error("make the status page", "cause", err)
		http.Error(w, "the page could not be made; the log says why", http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", contentPolicy)
	w.Header().Set("Cache-Control", "no-store")
	_, _ = text.WriteTo(w)
}

// Title names the alert in words.
func (r Reading) Title() string { return r.rule.title }

// Ago says how long ago something was.
func (p *feedPage) Ago(at time.Time) string {
	since := p.now.Sub(at).Round(time.Second)
	if since >= time.Minute {
		since = since.Truncate(time.Minute)
	}
	return span(since) + " ago"
}

// Lag is the age of the oldest unpublished row.
func (p *feedPage) Lag() string {
	return span(time.Duration(p.Status.LagSeconds) * time.Second)
}

// Zone is the zone of the feed's days and hours.
func (p *feedPage) Zone() string { return p.now.Location().String() }

// Recent is how long a reject counts.
func (p *feedPage) Recent() string { return span(p.cfg.Alerts.Recent.Duration) }

// A checkLine is the last word of a scheduled check.
type checkLine struct{ Name, Result string }

// Checks returns a line for each check, whether it is set up or not.
func (p *feedPage) Checks() []checkLine {
	line := func(name string, set bool, results ...string) checkLine {
		switch {
		case !set:
			return checkLine{name, ""}
		case len(results) == 0:
			return checkLine{name, "no result yet"}
		}
		return checkLine{name, strings.Join(results, ", ")}
	}
	var verifies, queues, probes []string
	if n := len(p.checks.Verified); n > 0 {
		verifies = append(verifies, p.checks.Verified[n-1].String())
	}
	for _, r := range p.readQueues() {
		queues = append(queues, count(int(r.Value), "call")+" at "+r.Of)
	}
	for _, r := range p.readProbe() {
		probes = append(probes, "p95 "+span(time.Duration(r.Value*float64(time.Second))))
	}
	alerts := p.cfg.Alerts
	return []checkLine{
		line("Daily verify", alerts.VerifyAt != nil, verifies...),
		line("NameNode queue", len(alerts.NameNode.JMX) > 0, queues...),
		line("Probe query", len(alerts.Probe.Command) > 0, probes...),
	}
}
