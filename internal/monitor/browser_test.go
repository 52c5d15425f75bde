package monitor

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/testing/testenv"
)

// chromium opens a path of a listener, beside which /frames serves testdata/frames.html.
func chromium(t *testing.T, listener http.Handler, path string, flags ...string) string {
	mux := http.NewServeMux()
	mux.Handle("/", listener)
	mux.HandleFunc("/frames", func(w http.ResponseWriter, r *http.Request) { http.ServeFile(w, r, "testdata/frames.html") })
	server := httptest.NewServer(mux)
	defer server.Close()

	program := testenv.Program(t, "chromium")
	profile, err := os.MkdirTemp("", "chromium")
	require.NoError(t, err)
	defer os.RemoveAll(profile) // its children may still be writing there, which would fail a TempDir
	flags = append(flags, "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--hide-scrollbars", "--user-data-dir="+profile)
	if os.Geteuid() == 0 {
		flags = append(flags, "--no-sandbox")
	}
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	command := exec.CommandContext(ctx, program, append(flags, server.URL+path)...)
	var complaints strings.Builder
	command.Stderr = &complaints
	output, err := command.Output()
	require.NoError(t, err, "%s", &complaints)
	return string(output)
}

func TestThePageInABrowser(t *testing.T) {
	if testing.Short() {
		t.Skip("starts a browser")
	}
	r := hostileRig(t)
	found := regexp.MustCompile(`data-views="([^"]+)"`).FindStringSubmatch(chromium(t, r.monitor.handler(), "/frames", "--dump-dom"))
	require.NotNil(t, found)
	text, err := base64.StdEncoding.DecodeString(found[1])
	require.NoError(t, err)
	var views map[string]struct {
		Text, Background         string
		Overflow, Foreign, Cells int
		Loaded, Colours          []string
		ChartHeights             []int
	}
	require.NoError(t, json.Unmarshal(text, &views))

	require.Len(t, views, 3)
	for name, view := range views {
		assert.Contains(t, view.Text, hostileName, name)
		assert.Contains(t, view.Text, hostileCause, name)
		assert.Zero(t, view.Foreign, name)
		assert.Empty(t, view.Loaded, name)
		assert.Zero(t, view.Overflow, "%s scrolls sideways", name)
		assert.Len(t, view.Colours, 7, name)
		assert.Equal(t, 2*24, view.Cells, name)
		require.Len(t, view.ChartHeights, 3, name)
		assert.Greater(t, slices.Min(view.ChartHeights), 40, name)
	}
	assert.NotEqual(t, views["light"].Background, views["dark"].Background)
}
