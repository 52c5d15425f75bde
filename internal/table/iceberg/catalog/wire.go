package catalog

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
)

// A wire carries requests, and remembers of the last what it takes to report its failure.
type wire struct {
	mu sync.Mutex
	// tokens are those that it bore, which a server may repeat in an error.
	tokens []string
	// refusal is its answer's status, unless that was a success. The library leaves it out of some errors.
	refusal string
}

func (w *wire) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := http.DefaultTransport.RoundTrip(request)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.tokens = []string{strings.TrimPrefix(request.Header.Get("Authorization"), "Bearer "), request.Header.Get("X-Amz-Security-Token")}
	if w.refusal = ""; err == nil && response.StatusCode >= http.StatusBadRequest {
		w.refusal = fmt.Sprintf("%s %s is answered with %s: ", request.Method, request.URL.Path, response.Status)
	}
	return response, err
}

// explain returns an error's text, without the tokens and some other secrets.
func (w *wire) explain(err error, secrets ...string) string {
	w.mu.Lock()
	defer w.mu.Unlock()
	text := w.refusal + err.Error()
	for _, secret := range append(secrets, w.tokens...) {
		if secret = strings.TrimSpace(secret); secret != "" { // as HTTP trims a header
			text = strings.NewReplacer(secret, "[secret]", url.QueryEscape(secret), "[secret]").Replace(text)
		}
	}
	return text
}
