package config

import (
	"net"
	"strconv"
)

func (c *Config) chooseListen(d *decoder, flag *string) error {
	if flag != nil {
		c.Listen, d.origins["listen"] = *flag, "--listen"
	}
	c.ListenGiven = d.origins["listen"] != ""
	_, port, _ := net.SplitHostPort(c.Listen)
	if _, err := strconv.ParseUint(port, 10, 16); err != nil && c.Listen != "" {
		return d.origins.wrong(d.file, "listen", `%q is not an address, such as 127.0.0.1:9464, or "" for none`, c.Listen)
	}
	return nil
}
