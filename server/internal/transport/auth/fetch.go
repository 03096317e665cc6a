package auth

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/go-jose/go-jose/v4"

	"github.com/berth-io/berth/server/internal/transport/reload"
)

const (
	fetchTimeout   = 10 * time.Second
	maxAnswerBytes = 1 << 20
	// checkEvery is how soon a wish for keys is noticed.
	checkEvery = 100 * time.Millisecond
)

// FollowIssuers fetches the keys of the callers file's issuers whenever that is due, until
// ctx ends. Each fetch runs apart, so an issuer that is down holds up no other.
func FollowIssuers(ctx context.Context, callers *reload.Value[Callers], log *slog.Logger) {
	var fetches sync.WaitGroup
	defer fetches.Wait()
	for tick := time.Tick(checkEvery); ; {
		for _, i := range callers.Get().issuers {
			if i.keys.beginFetch(time.Now()) {
				fetches.Go(func() { i.fetchKeys(ctx, log) })
			}
		}
		select {
		case <-tick:
		case <-ctx.Done():
			return
		}
	}
}

func (i *issuer) fetchKeys(ctx context.Context, log *slog.Logger) {
	set, err := fetchKeySet(ctx, i.keys.client, i.url)
	switch changed := i.keys.endFetch(set, err); {
	case !changed || ctx.Err() != nil:
	case err != nil:
		log.Error("cannot fetch an issuer's keys; keeping those fetched before", "issuer", i.name, "error", fmt.Sprintf("%.500s", err))
	default:
		log.Info("fetched an issuer's keys again", "issuer", i.name)
	}
}

func fetchKeySet(ctx context.Context, client *http.Client, issuerURL string) (*jose.JSONWebKeySet, error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	provider, err := oidc.NewProvider(oidc.ClientContext(ctx, client), issuerURL)
	if err != nil {
		return nil, err
	}
	var discovered struct {
		KeysURL string `json:"jwks_uri"`
	}
	if err := provider.Claims(&discovered); err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, discovered.KeysURL, nil)
	if err != nil {
		return nil, err
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answers %s", discovered.KeysURL, response.Status)
	}
	data, err := io.ReadAll(response.Body)
	if err != nil {
		return nil, err
	}
	set, err := parseKeySet(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", discovered.KeysURL, err)
	}
	return set, nil
}

// newIssuerClient trusts the authorities in ca or, if that is empty, the system's.
func newIssuerClient(ca string) (*http.Client, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if ca != "" {
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM([]byte(ca)) {
			return nil, errors.New("ca must be the text of certificates in PEM, not a file's name")
		}
	}
	next := &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: config, DisableKeepAlives: true}
	return &http.Client{Transport: issuerTransport{next}}, nil
}

// issuerTransport holds every request to checkTransport, redirects too, and bounds the answers.
type issuerTransport struct {
	next http.RoundTripper
}

func (t issuerTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if err := checkTransport(request.URL); err != nil {
		return nil, err
	}
	response, err := t.next.RoundTrip(request)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, maxAnswerBytes)
	}
	return response, err
}

// checkTransport refuses a URL at which keys could be replaced on their way.
func checkTransport(u *url.URL) error {
	local := u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback()
	if u.Scheme == "https" && u.Host != "" || u.Scheme == "http" && local {
		return nil
	}
	return errors.New("an issuer's URL must start with https://, or with http:// for a loopback address")
}
