// Package kerberos logs in to Kerberos, for HDFS and the metastore alike.
package kerberos

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/jcmturner/gokrb5/v8/client"
	"github.com/jcmturner/gokrb5/v8/config"
	"github.com/jcmturner/gokrb5/v8/credentials"
	"github.com/jcmturner/gokrb5/v8/keytab"
)

// Client logs in with a keytab or, if none is named, with the ticket cache that kinit keeps. The
// principal defaults to the keytab's first. KRB5_CONFIG and KRB5CCNAME are honoured.
//
// Every call reads the files afresh. Get a client for each connection and Destroy it afterwards:
// a rotated keytab or a renewed ticket then takes effect by itself.
func Client(principal, keytab string) (*client.Client, error) {
	c, err := login(principal, keytab)
	if err != nil {
		// Not wrapped: a missing keytab must never pass for a missing file of the table.
		return nil, errors.New("log in to Kerberos: " + err.Error())
	}
	return c, nil
}

func login(principal, keytab string) (*client.Client, error) {
	conf, err := config.Load(cmp.Or(os.Getenv("KRB5_CONFIG"), "/etc/krb5.conf"))
	if err != nil && !errors.As(err, new(config.UnsupportedDirective)) {
		return nil, err
	}
	if keytab != "" {
		return fromKeytab(conf, principal, keytab)
	}
	c, err := fromCache(conf)
	if err != nil {
		return nil, fmt.Errorf("%w: run kinit, or set storage.keytab", err)
	}
	return c, nil
}

func fromKeytab(conf *config.Config, principal, file string) (*client.Client, error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	keys := keytab.New()
	// The library's own error can quote the keys.
	if keys.Unmarshal(data) != nil || len(keys.Entries) == 0 {
		return nil, fmt.Errorf("%s is not a keytab", file)
	}
	name, realm, _ := strings.Cut(cmp.Or(principal, keys.Entries[0].Principal.String()), "@")
	realm = cmp.Or(realm, conf.LibDefaults.DefaultRealm)
	// Active Directory does not negotiate FAST.
	c := client.NewWithKeytab(name, realm, keys, conf, client.DisablePAFXFAST(true))
	if err := c.Login(); err != nil {
		return nil, fmt.Errorf("as %s@%s with %s: %w", name, realm, file, err)
	}
	return c, nil
}

func fromCache(conf *config.Config) (c *client.Client, err error) {
	file := strings.TrimPrefix(cmp.Or(os.Getenv("KRB5CCNAME"), fmt.Sprintf("/tmp/krb5cc_%d", os.Getuid())), "FILE:")
	if strings.Contains(file, ":") {
		return nil, fmt.Errorf("KRB5CCNAME is %s, but only FILE: caches can be read", file)
	}
	// The library panics on a cache that is cut short, as it is while kinit writes it.
	defer func() {
		if recover() != nil {
			c, err = nil, fmt.Errorf("%s is not a whole ticket cache", file)
		}
	}()
	cache, err := credentials.LoadCCache(file)
	if err != nil {
		return nil, err
	}
	if c, err = client.NewFromCCache(cache, conf); err != nil {
		return nil, err
	}
	return c, c.Login()
}
