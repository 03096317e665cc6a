// Package issuertest runs an OpenID Connect issuer on loopback for a test.
//
// It has discovery, keys, and the grants of a public client: a code with PKCE, a device code,
// and refresh tokens that are good for one use. Whoever opens its sign-in page is signed in.
package issuertest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"encoding/json"
	"encoding/pem"
	"maps"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Audience is the issuer's one client, and what its tokens are for unless their claims say otherwise.
const Audience = "berth"

// Claims are the JSON of a token.
type Claims map[string]any

// Issuer is a running issuer.
type Issuer struct {
	URL string
	// CA is the PEM of the certificate of an issuer that serves TLS.
	CA string
	// Down makes it answer 503, and Hung makes it not answer.
	Down, Hung atomic.Bool
	// KeyFetches and Refreshes count the requests that it has answered.
	KeyFetches, Refreshes atomic.Int64

	t         testing.TB
	algorithm jose.SignatureAlgorithm
	mu        sync.Mutex
	keys      []jose.JSONWebKey // The first signs.
	user      Claims
	grants    map[string]*grant
}

// Start serves plain HTTP until the test ends. It signs with ES256, whose keys are quick to make.
func Start(t testing.TB) *Issuer { return start(t, httptest.NewServer, jose.ES256) }

// StartTLS serves HTTPS until the test ends, and signs with RS256, as most real issuers do.
func StartTLS(t testing.TB) *Issuer { return start(t, httptest.NewTLSServer, jose.RS256) }

func start(t testing.TB, serve func(http.Handler) *httptest.Server, algorithm jose.SignatureAlgorithm) *Issuer {
	i := &Issuer{t: t, algorithm: algorithm, grants: map[string]*grant{}}
	i.Rotate(false)
	mux := http.NewServeMux()
	mux.HandleFunc("GET /.well-known/openid-configuration", i.serveDiscovery)
	mux.HandleFunc("GET /keys", func(w http.ResponseWriter, _ *http.Request) {
		i.KeyFetches.Add(1)
		i.reply(w, http.StatusOK, i.publicKeys())
	})
	i.addGrants(mux)
	server := serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case i.Hung.Load():
			<-r.Context().Done()
		case i.Down.Load():
			http.Error(w, "down", http.StatusServiceUnavailable)
		default:
			mux.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	i.URL = server.URL
	if certificate := server.Certificate(); certificate != nil {
		i.CA = string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Raw}))
	}
	return i
}

func (i *Issuer) serveDiscovery(w http.ResponseWriter, _ *http.Request) {
	i.reply(w, http.StatusOK, Claims{
		"issuer": i.URL, "jwks_uri": i.URL + "/keys", "authorization_endpoint": i.URL + "/authorize",
		"token_endpoint": i.URL + "/token", "device_authorization_endpoint": i.URL + "/device",
		"id_token_signing_alg_values_supported": []string{string(i.algorithm)}, "scopes_supported": []string{"openid", "groups", "offline_access"},
	})
}

func (i *Issuer) reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // The client may be gone.
}

// Rotate signs with a new key from now on, and goes on publishing the old ones if keepOld is set.
func (i *Issuer) Rotate(keepOld bool) {
	key := jose.JSONWebKey{KeyID: rand.Text(), Use: "sig", Algorithm: string(i.algorithm)}
	var err error
	if i.algorithm == jose.RS256 {
		key.Key, err = rsa.GenerateKey(rand.Reader, 2048)
	} else {
		key.Key, err = ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	}
	require.NoError(i.t, err)
	i.mu.Lock()
	defer i.mu.Unlock()
	if !keepOld {
		i.keys = nil
	}
	i.keys = append([]jose.JSONWebKey{key}, i.keys...)
}

func (i *Issuer) publicKeys() (set jose.JSONWebKeySet) {
	i.mu.Lock()
	defer i.mu.Unlock()
	for _, key := range i.keys {
		set.Keys = append(set.Keys, key.Public())
	}
	return set
}

// JWKS returns the published keys.
func (i *Issuer) JWKS() string {
	text, err := json.Marshal(i.publicKeys())
	require.NoError(i.t, err)
	return string(text)
}

// Token signs claims. Unless they say otherwise it is this issuer's, for Audience, about
// "someone", and good for an hour. A claim that is nil is left out.
func (i *Issuer) Token(claims Claims) string {
	all := map[string]any{"iss": i.URL, "aud": Audience, "sub": "someone", "exp": time.Now().Add(time.Hour).Unix(), "jti": rand.Text()}
	maps.Copy(all, claims)
	maps.DeleteFunc(all, func(_ string, claim any) bool { return claim == nil })
	i.mu.Lock()
	defer i.mu.Unlock()
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: i.algorithm, Key: i.keys[0]}, nil)
	if !assert.NoError(i.t, err) {
		return ""
	}
	token, err := jwt.Signed(signer).Claims(all).Serialize()
	assert.NoError(i.t, err)
	return token
}
