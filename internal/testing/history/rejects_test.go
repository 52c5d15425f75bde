package history

import (
	"bytes"
	"math/rand/v2"
	"os"
	"slices"

	"github.com/baler/baler/internal/report"
)

// cutLog takes the last gzip member from the log of rejects, which leaves a valid gzip file.
func (w *world) cutLog(*rand.Rand) string {
	for _, name := range glob(w.path("table"), ".baler/rejects/*.gz") {
		content, err := os.ReadFile(w.path("table", name))
		must(err)
		must(os.Truncate(w.path("table", name), int64(bytes.LastIndex(content, []byte("\x1f\x8b\x08")))))
		w.happened["record"], w.happened["cut log"] = true, true
		return "cut " + name + " between two members"
	}
	return ""
}

// checkRejects demands that every reject is in the log, or is reported as lost and has no drop left.
// Only the state knows what the log should have, so one that was harmed may miss a drop that is gone.
func (w *world) checkRejects(status *report.Status) {
	logged := w.loggedRejects()
	for _, p := range w.parts {
		for _, text := range p.rejects {
			if logged[text] || p.excused || w.happened["acceptance"] && p.drop.relocated {
				continue
			}
			demand(!p.drop.present, "a reject is in the log if its drop is left", "%s has %s", p.drop.path, text)
			noticeable := w.state[p] && !w.happened["state"] || w.happened["cut log"]
			demand(!noticeable || status.LostRejects > 0, "no loss is silent", "%s had the reject %s", p.drop.path, text)
		}
	}
	mishap := w.happened["rollback"] || w.happened["record"] || w.happened["state"]
	lacking := slices.ContainsFunc(w.parts, func(p *part) bool {
		return p.offered && slices.ContainsFunc(p.rejects, func(text string) bool { return !logged[text] || p.drop.relocated })
	})
	for _, loss := range status.RejectLosses {
		unknown := loss.Drop == "" && w.happened["record"] && (w.happened["state"] || w.happened["kill"])
		demand(unknown || loss.Drop != "" && mishap && lacking, "a loss is reported only if something may be lost", "%+v", status.RejectLosses)
	}
}
