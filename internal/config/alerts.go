package config

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

// AlertNames are what alerts.ignore can name.
var AlertNames = []string{
	"failing", "stalled", "silent", "lost_events", "blocked_partitions", "verify_mismatch", "rejects", "new_columns",
	"unregistered", "too_many_files", "small_files", "duplicates_high", "duplicates_low", "namenode_queue", "slow_probe", "check_failed",
}

// Alerts say when a feed needs a person, and which checks the sidecar runs to find out.
type Alerts struct {
	MaxFailing Duration `yaml:"max_failing"`
	// MaxLag of zero follows flush.max_age.
	MaxLag     Duration `yaml:"max_lag"`
	MaxSilence Duration `yaml:"max_silence"`
	// Recent is how long a reject or a new column counts.
	Recent          Duration `yaml:"recent"`
	MaxRejects      uint     `yaml:"max_rejects"`
	MaxUnregistered uint     `yaml:"max_unregistered"`
	MaxFiles        uint     `yaml:"max_files"`
	MinMeanSize     Size     `yaml:"min_mean_size"`
	MinDuplicates   *Share   `yaml:"min_duplicates"`
	MaxDuplicates   *Share   `yaml:"max_duplicates"`

	VerifyAt *TimeOfDay `yaml:"verify_at"`
	NameNode NameNode   `yaml:"namenode"`
	Probe    Probe      `yaml:"probe"`

	Ignore []string `yaml:"ignore"`
}

// NameNode names the JMX page of each NameNode.
type NameNode struct {
	JMX      []string `yaml:"jmx"`
	MaxQueue uint     `yaml:"max_queue"`
}

// Probe is a query whose time stands for that of the analysts'.
type Probe struct {
	Command []string `yaml:"command"`
	Every   Duration `yaml:"every"`
	Timeout Duration `yaml:"timeout"`
	MaxP95  Duration `yaml:"max_p95"`
}

// MaxRecent is how long the state remembers recent events.
const MaxRecent = 7 * 24 * time.Hour

func defaultAlerts() Alerts {
	return Alerts{
		MaxFailing: Duration{15 * time.Minute}, MaxSilence: Duration{6 * time.Hour}, Recent: Duration{24 * time.Hour},
		MaxFiles: 30, MinMeanSize: 64e6,
		NameNode: NameNode{MaxQueue: 200},
		Probe:    Probe{Every: Duration{15 * time.Minute}, Timeout: Duration{5 * time.Minute}, MaxP95: Duration{30 * time.Second}},
	}
}

// A Share is a part of a whole, written as "2.5%".
type Share float64

// UnmarshalText reads a share. The sign is required, since "0.5" could mean either.
func (s *Share) UnmarshalText(text []byte) error {
	number, marked := strings.CutSuffix(string(text), "%")
	percent, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if marked && err == nil && percent >= 0 && percent <= 100 {
		*s = Share(percent / 100)
		return nil
	}
	return fmt.Errorf("%q is not a share, such as 2.5%%", text)
}

func (f *Feed) checkAlerts() error {
	a := f.Alerts
	for _, name := range a.Ignore {
		if err := f.oneOf("alerts.ignore", name, AlertNames...); err != nil {
			return err
		}
	}
	notWeb := func(address string) bool {
		u, err := url.Parse(address)
		return err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == ""
	}
	return cmp.Or(
		f.require(a.Recent.Duration > 0 && a.Recent.Duration <= MaxRecent, "alerts.recent", "must be more than 0, and at most 7d"),
		f.require(a.MinDuplicates == nil || a.MaxDuplicates == nil || *a.MinDuplicates <= *a.MaxDuplicates, "alerts.min_duplicates", "is above max_duplicates"),
		f.require(!slices.ContainsFunc(a.NameNode.JMX, notWeb), "alerts.namenode.jmx", "must be a URL, such as http://namenode:9870/jmx"),
		f.require(len(a.Probe.Command) != 1 || !strings.Contains(a.Probe.Command[0], " "),
			"alerts.probe.command", "no shell runs it, so give a list, such as [beeline, -e, \"SELECT 1\"]"),
		f.require(a.Probe.Every.Duration >= time.Second, "alerts.probe.every", "must be at least 1s"),
		f.require(a.Probe.Timeout.Duration > a.Probe.MaxP95.Duration, "alerts.probe.timeout", "must be more than max_p95, or no run could count as slow"),
	)
}
