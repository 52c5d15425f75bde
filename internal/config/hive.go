package config

import (
	"cmp"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"strings"
	"time"
)

// Hive names the metastore and the table in it.
type Hive struct {
	// Metastore is one thrift:// URI or several, with commas between, as in hive.metastore.uris.
	Metastore string `yaml:"metastore"`
	Table     string `yaml:"table"`
	// Location is the table's folder as Hive's cluster names it, if that is not the feed's table.
	Location string `yaml:"location"`
	// ServicePrincipal turns Kerberos on. It is the metastore's, as in "hive/_HOST@EXAMPLE.COM".
	ServicePrincipal string `yaml:"service_principal"`
	// Timeout bounds each call.
	Timeout Duration `yaml:"timeout"`
}

func defaultHive() Hive { return Hive{Timeout: Duration{time.Minute}} }

// Addresses returns the host and port of each metastore.
func (h Hive) Addresses() ([]string, error) {
	var addresses []string
	for uri := range strings.SplitSeq(h.Metastore, ",") {
		u, err := url.Parse(strings.TrimSpace(uri))
		if err != nil || u.Scheme != "thrift" || u.Hostname() == "" || strings.Trim(u.Path, "/") != "" {
			return nil, fmt.Errorf("%q is not a metastore's URI, such as thrift://metastore:9083", uri)
		}
		addresses = append(addresses, net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "9083")))
	}
	return addresses, nil
}

// A HiveName is a table's name in the metastore.
type HiveName struct{ Database, Table string }

var hiveNameSyntax = regexp.MustCompile(`^(?:(\w+)\.)?(\w+)$`)

// ParseHiveName reads "analytics.events", or "events" in the database default.
func ParseHiveName(text string) (HiveName, error) {
	match := hiveNameSyntax.FindStringSubmatch(strings.ToLower(strings.ReplaceAll(text, "`", "")))
	if match == nil {
		return HiveName{}, fmt.Errorf("%q is not a Hive table's name, such as analytics.events", text)
	}
	return HiveName{cmp.Or(match[1], "default"), match[2]}, nil
}

func (n HiveName) String() string { return n.Database + "." + n.Table }

func (f *Feed) checkHive() error {
	h := f.Hive
	_, addressErr := h.Addresses()
	_, nameErr := ParseHiveName(h.Table)
	return cmp.Or(
		f.require(h.Metastore == "" || addressErr == nil, "hive.metastore", "%v", addressErr),
		f.require(h.Metastore == "" || h.Table != "", "hive.table", "is required with hive.metastore"),
		f.require(h.Table == "" || nameErr == nil, "hive.table", "%v", nameErr),
		f.require(h.Location == "" || strings.Contains(h.Location, ":/"), "hive.location", "must be a URL, such as hdfs://nameservice/warehouse/events"),
		f.require(h.ServicePrincipal == "" || strings.Contains(h.ServicePrincipal, "/"), "hive.service_principal", "must name a service and a host, such as hive/_HOST"),
		f.require(h.Timeout.Duration > 0, "hive.timeout", "must be more than 0"),
	)
}
