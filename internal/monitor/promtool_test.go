package monitor

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/baler/baler/internal/testing/testenv"
)

// A step is a scrape, and the alerts that must come of it if it stays so.
type step struct {
	metrics string
	alerts  []string
}

// series returns the value of each of baler's own series in a scrape.
func series(metrics string) map[string]string {
	values := map[string]string{}
	for line := range strings.Lines(metrics) {
		if at := strings.LastIndex(line, " "); strings.HasPrefix(line, "baler_") {
			values[line[:at]] = strings.TrimSpace(line[at:])
		}
	}
	return values
}

func promtool(t *testing.T, input string, args ...string) {
	t.Helper()
	command := exec.Command(testenv.Program(t, "promtool"), args...)
	command.Stdin = strings.NewReader(input)
	output, err := command.CombinedOutput()
	require.NoError(t, err, "%s", output)
}

// testRules has promtool play each story, with every step held for longer than any rule waits.
func testRules(t *testing.T, stories [][]step) {
	type object = map[string]any
	const samples, minutesApart = 5, 10
	ruleFile := testenv.Project("deploy/alerts.yaml")
	var tests []object
	for _, steps := range stories {
		var inputs, checks []object
		values := map[string][]string{}
		for i, s := range steps {
			for name, value := range series(s.metrics) {
				if values[name] == nil {
					values[name] = slices.Repeat([]string{"stale"}, len(steps)*samples)
				}
				copy(values[name][i*samples:], slices.Repeat([]string{value}, samples))
			}
			firing := []object{}
			for _, alert := range s.alerts {
				firing = append(firing, object{"labels": fmt.Sprintf(`{alertname=%q, feed="events"}`, ruleName(alert)), "value": 1})
			}
			checks = append(checks, object{
				"expr": `group by (alertname, feed) (ALERTS{alertstate="firing"})`, "exp_samples": firing,
				"eval_time": fmt.Sprint(((i+1)*samples-1)*minutesApart, "m"),
			})
		}
		for name, values := range values {
			inputs = append(inputs, object{"series": name, "values": strings.Join(values, " ")})
		}
		tests = append(tests, object{"interval": fmt.Sprint(minutesApart, "m"), "input_series": inputs, "promql_expr_test": checks})
	}
	text, err := yaml.Marshal(object{"rule_files": []string{ruleFile}, "evaluation_interval": fmt.Sprint(minutesApart, "m"), "tests": tests})
	require.NoError(t, err)
	file := filepath.Join(t.TempDir(), "stories.yaml")
	require.NoError(t, os.WriteFile(file, text, 0o644))
	promtool(t, "", "test", "rules", file, "testdata/rules_test.yaml")
}

// ruleName turns lost_events into BalerLostEvents.
func ruleName(alert string) string {
	name := "Baler"
	for word := range strings.SplitSeq(alert, "_") {
		name += strings.ToUpper(word[:1]) + word[1:]
	}
	return strings.Replace(name, "Namenode", "NameNode", 1)
}
