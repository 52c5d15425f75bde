package monitor

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
)

const (
	askEvery   = time.Minute
	askTimeout = 10 * time.Second
	// rpcBeans spares the NameNode the making of its whole page, which lists every DataNode. The
	// service has another name in a Router, and where several servers share a JVM.
	rpcBeans = "Hadoop:service=*,name=RpcActivityForPort*"
)

// A queue is how many calls wait at a NameNode.
type queue struct {
	host   string
	length int
	err    error
}

func askNameNodes(ctx context.Context, pages []string) (queues []queue) {
	for _, page := range pages {
		u, _ := url.Parse(page) // the configuration has checked it
		if !slices.ContainsFunc(queues, func(q queue) bool { return q.host == u.Host }) {
			length, err := askNameNode(ctx, *u)
			queues = append(queues, queue{u.Host, length, err})
		}
	}
	return queues
}

// askNameNode returns the longest of the queues, of which each RPC port has one.
func askNameNode(ctx context.Context, page url.URL) (int, error) {
	query := page.Query()
	query.Set("qry", rpcBeans)
	if page.RawQuery = query.Encode(); strings.Trim(page.Path, "/") == "" {
		page.Path = "/jmx"
	}
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, page.String(), nil)
	if err != nil {
		return 0, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, errors.Unwrap(err) // without the URL, which can hold a token
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return 0, fmt.Errorf("the JMX page answers %s", response.Status)
	}
	var jmx struct {
		Beans []struct{ CallQueueLength *int }
	}
	if err := json.NewDecoder(io.LimitReader(response.Body, 4<<20)).Decode(&jmx); err != nil {
		return 0, fmt.Errorf("read the JMX page: %w", err)
	}
	longest := -1
	for _, bean := range jmx.Beans {
		if bean.CallQueueLength != nil {
			longest = max(longest, *bean.CallQueueLength)
		}
	}
	if longest < 0 {
		return 0, errors.New("the JMX page has no CallQueueLength, so it is not a NameNode's")
	}
	return longest, nil
}

func (f *facts) readQueues() (readings []Reading) {
	limit := int(f.cfg.Alerts.NameNode.MaxQueue)
	for _, q := range f.checks.queues {
		if q.err == nil {
			readings = append(readings, measured(q.length, limit, "%s has %s in its queue; the limit is %s.", q.host, count(q.length, "call"), number(limit)).of(q.host))
		}
	}
	return readings
}
