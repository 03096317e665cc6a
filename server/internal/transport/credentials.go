package transport

import (
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/berth-io/berth/server/internal/access"
	"github.com/berth-io/berth/server/internal/transport/auth"
	"github.com/berth-io/berth/server/internal/transport/reload"
)

const reloadInterval = time.Second

// CredentialFiles names the files of TLS and of authentication.
type CredentialFiles struct {
	TLSCertFile, TLSKeyFile, TLSClientCAFile, CallersFile string
}

// Credentials are the files that a server follows while it runs. Each is nil if not in use.
type Credentials struct {
	tls     *reload.Value[tls.Config]
	callers *reload.Value[auth.Callers]
}

// LoadCredentials reads the files. A name that is empty turns its feature off.
func LoadCredentials(c CredentialFiles) (*Credentials, error) {
	var s Credentials
	var err error
	if c.TLSCertFile != "" {
		if s.tls, err = auth.LoadTLS(c.TLSCertFile, c.TLSKeyFile, c.TLSClientCAFile); err != nil {
			return nil, fmt.Errorf("loading the TLS files: %w", err)
		}
	}
	if c.CallersFile != "" {
		if s.callers, err = auth.LoadCallers(c.CallersFile, c.TLSClientCAFile != ""); err != nil {
			return nil, fmt.Errorf("loading the callers file: %w", err)
		}
	}
	return &s, nil
}

// Logins returns the issuers of the callers file at which people sign in.
func (s *Credentials) Logins() []access.Login {
	if s.callers == nil {
		return nil
	}
	return s.callers.Get().Logins()
}

// follow reads the files, and fetches the issuers' keys, again and again until ctx ends.
func (s *Credentials) follow(ctx context.Context, log *slog.Logger, m *metrics) {
	var followers []func()
	if s.tls != nil {
		followers = append(followers, follower("tls", s.tls.Refresh, log, m))
	}
	if s.callers != nil {
		followers = append(followers, follower("callers", s.callers.Refresh, log, m))
		var issuers sync.WaitGroup
		defer issuers.Wait()
		issuers.Go(func() { auth.FollowIssuers(ctx, s.callers, log) })
	}
	every(ctx, reloadInterval, func() {
		for _, refresh := range followers {
			refresh()
		}
	})
}

// follower returns a function that refreshes, and reports each change and each new failure.
func follower(files string, refresh func() (bool, error), log *slog.Logger, m *metrics) func() {
	failing, reported := m.reloadFailing.WithLabelValues(files), ""
	return func() {
		changed, err := refresh()
		switch {
		case err == nil && (changed || reported != ""):
			failing.Set(0)
			reported = ""
			log.Info("reloaded", "files", files)
		case err != nil && err.Error() != reported:
			failing.Set(1)
			reported = err.Error()
			log.Error("cannot reload; keeping what was loaded before", "files", files, "error", reported)
		}
	}
}

// every calls do once in each interval, until ctx ends.
func every(ctx context.Context, interval time.Duration, do func()) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			do()
		}
	}
}
