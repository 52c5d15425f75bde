package hdfs

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/user"
	"strconv"
	"strings"

	"github.com/colinmarc/hdfs/v2"
	"github.com/colinmarc/hdfs/v2/hadoopconf"
)

const (
	scheme      = "hdfs://"
	defaultPort = "8020"
)

// hadoopSettings are what Hadoop's own client would take from its files and the environment.
type hadoopSettings struct {
	client      hdfs.ClientOptions
	umask       fs.FileMode
	replication int  // zero for the NameNode's default
	configured  bool // any settings were found
}

// loadHadoopSettings takes a URL's authority: a nameservice, a host, or nothing for fs.defaultFS.
func loadHadoopSettings(authority string) (s hadoopSettings, err error) {
	conf, err := hadoopconf.LoadFromEnvironment()
	if err != nil {
		return s, errors.New("read Hadoop's configuration: " + err.Error())
	}
	for key, value := range conf {
		conf[key] = strings.TrimSpace(value)
	}
	s.client, s.configured = hdfs.ClientOptionsFromConf(conf), len(conf) > 0
	if s.client.Addresses, err = nameNodes(conf, authority); err != nil {
		return s, err
	}
	if s.client.User = os.Getenv("HADOOP_USER_NAME"); s.client.User == "" && s.client.KerberosClient == nil {
		me, err := user.Current()
		if err != nil {
			return s, errors.New("this process has no user name: set HADOOP_USER_NAME")
		}
		s.client.User = me.Username
	}
	umask, err := strconv.ParseUint(cmp.Or(conf["fs.permissions.umask-mode"], "022"), 8, 9)
	if err != nil {
		return s, fmt.Errorf("fs.permissions.umask-mode is %q, but must be octal, such as 022", conf["fs.permissions.umask-mode"])
	}
	s.umask = fs.FileMode(umask)
	if s.replication, err = strconv.Atoi(cmp.Or(conf["dfs.replication"], "0")); err != nil {
		return s, fmt.Errorf("dfs.replication is %q, but must be a number", conf["dfs.replication"])
	}
	return s, nil
}

func nameNodes(conf hadoopconf.HadoopConf, authority string) ([]string, error) {
	if authority == "" {
		rest, isHDFS := strings.CutPrefix(cmp.Or(conf["fs.defaultFS"], conf["fs.default.name"]), scheme)
		if authority, _, _ = strings.Cut(rest, "/"); !isHDFS || authority == "" {
			return nil, errors.New("the URL names no NameNode, and fs.defaultFS names none: set HADOOP_CONF_DIR, or write hdfs://HOST:PORT/PATH")
		}
	}
	addresses := conf.NamenodesForNameservice(authority)
	if len(addresses) == 0 {
		addresses = []string{authority}
	}
	for i, address := range addresses {
		if _, _, err := net.SplitHostPort(address); err != nil {
			addresses[i] = address + ":" + defaultPort
		}
	}
	return addresses, nil
}
