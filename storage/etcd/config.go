package etcd

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"time"
)

// Config says which etcd to use. Only Endpoints is required.
type Config struct {
	// Endpoints are members of one cluster, as HOST:PORT or URLs. The first is tried first.
	Endpoints []string
	// Prefix is put before every key, with a final "/" if it has none. The default is "/berth/".
	Prefix string
	// TLS, if set, secures the connections.
	TLS *tls.Config
	// Username and Password name a user who can read and write under Prefix.
	// A recent etcd lets only a user with the root role compact.
	Username string
	Password string
	// Timeout bounds Open and each request to etcd, retries included. The default is 10 seconds.
	Timeout time.Duration
	// Retention is how much history compaction keeps. The default is an hour.
	Retention time.Duration
	// DisableCompaction leaves compaction, which affects keys outside Prefix too, to others.
	DisableCompaction bool
	// Logger hears of fail-overs and compactions. The default discards them.
	Logger *slog.Logger
}

// maxPrefixBytes keeps the prefixes of a full Txn within what storage.MaxTxnBytes leaves spare.
const maxPrefixBytes = 128

func (c Config) withDefaults() Config {
	c.Prefix = strings.TrimSuffix(cmp.Or(c.Prefix, "/berth"), "/") + "/"
	c.Timeout = cmp.Or(c.Timeout, 10*time.Second)
	c.Retention = cmp.Or(c.Retention, time.Hour)
	c.Logger = cmp.Or(c.Logger, slog.New(slog.DiscardHandler))
	return c
}

func (c Config) validate() error {
	switch {
	case len(c.Endpoints) == 0:
		return errors.New("no endpoint is given")
	case len(c.Prefix) > maxPrefixBytes:
		return fmt.Errorf("the prefix has %d bytes, and the limit is %d", len(c.Prefix), maxPrefixBytes)
	case (c.Username == "") != (c.Password == ""):
		return errors.New("give both a user name and a password, or neither")
	case c.Timeout < 0 || c.Retention < 0:
		return errors.New("the timeout and the retention cannot be negative")
	}
	for _, endpoint := range c.Endpoints {
		if err := c.validateEndpoint(endpoint); err != nil {
			return err
		}
	}
	return nil
}

func (c Config) validateEndpoint(endpoint string) error {
	switch {
	case strings.HasPrefix(endpoint, "http://") && c.TLS != nil:
		// etcd's client would drop TLS without a word.
		return fmt.Errorf("endpoint %q would not use TLS; write https:// or only HOST:PORT", endpoint)
	case strings.Contains(endpoint, "://"):
		return nil
	}
	if _, port, err := net.SplitHostPort(endpoint); err != nil || port == "" {
		return fmt.Errorf("endpoint %q is not HOST:PORT", endpoint)
	}
	return nil
}
