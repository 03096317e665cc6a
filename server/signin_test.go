package server_test

import (
	"context"
	"encoding/base64"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/berth-io/berth/client"
	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
	"github.com/berth-io/berth/internal/berthtest"
	"github.com/berth-io/berth/internal/issuertest"
	"github.com/berth-io/berth/server"
)

const opsToken = "token-of-the-operator"

// issuerEntry makes every token of an issuer a writer's. more holds further keys, each with a comma after it.
func issuerEntry(name, url, more string) string {
	return fmt.Sprintf("  - {name: %s, url: %q, audience: berth, %s rules: [{claims: {sub: '*'}, role: writer}]}\n", name, url, more)
}

// signInServer takes opsToken, and the tokens of some issuers.
type signInServer struct {
	*berthtest.Server
	t       *testing.T
	callers string
	log     berthtest.Log
}

func startSignIn(t *testing.T, entries ...string) *signInServer {
	t.Helper()
	s := &signInServer{t: t, callers: berthtest.WriteFile(t, "callers.yaml", "")}
	s.setIssuers(entries...)
	s.Server = berthtest.Start(t, server.Config{CallersFile: s.callers, Logger: s.log.Logger(slog.LevelDebug)})
	return s
}

func (s *signInServer) setIssuers(entries ...string) {
	file := "callers: [{name: ops, role: admin, token: " + opsToken + "}]\nissuers:\n" + strings.Join(entries, "")
	require.NoError(s.t, os.Rename(berthtest.WriteFile(s.t, "callers.yaml", file), s.callers))
}

func (s *signInServer) as(token string) context.Context {
	return metadata.AppendToOutgoingContext(s.t.Context(), "authorization", "Bearer "+token)
}

// askOnce does not retry.
func (s *signInServer) askOnce(token string) (*berthv1.WhoAmIResponse, error) {
	return berthv1.NewIdentityClient(s.Conn).WhoAmI(s.as(token), &berthv1.WhoAmIRequest{})
}

// whoAmI waits for an answer other than UNAVAILABLE, as a client would.
func (s *signInServer) whoAmI(token string) (caller *berthv1.WhoAmIResponse, err error) {
	berthtest.Eventually(s.t, "the server has the issuer's keys", func() bool {
		caller, err = s.askOnce(token)
		return status.Code(err) != codes.Unavailable
	})
	return caller, err
}

func (s *signInServer) wantCaller(token, name string) {
	s.t.Helper()
	assert.Equal(s.t, name, answered(s.whoAmI(token))(s.t).GetName())
}

func (s *signInServer) overREST(token string) *visitor {
	return &visitor{url: "http://" + s.Addr.HTTP, http: http.DefaultClient, token: token}
}

func (s *signInServer) metrics() string {
	_, text := berthtest.Do(s.t, http.DefaultClient, s.overREST(opsToken).request(s.t, http.MethodGet, "/metrics", nil))
	return text
}

func TestOnlyAGoodTokenOfAKnownIssuerSignsIn(t *testing.T) {
	t.Parallel()
	corp, stranger := issuertest.StartTLS(t), issuertest.Start(t)
	s := startSignIn(t, issuerEntry("corp", corp.URL, "ca: "+strconv.Quote(corp.CA)+","))
	good := corp.Token(issuertest.Claims{"sub": "ada", "aud": []string{"other", "berth"}})
	caller := answered(s.whoAmI(good))(t)
	assert.Equal(t, []string{"corp:ada", "writer", corp.URL}, []string{caller.GetName(), caller.GetRole(), caller.GetIssuer()})
	assert.WithinDuration(t, time.Now().Add(time.Hour), caller.GetExpireTime().AsTime(), 10*time.Minute)
	require.NoError(t, s.overREST(good).rest(t, http.MethodPut, "/v1/clusters/a/b", "{}"))
	assert.Equal(t, "corp:ada", answered(s.Events.ListEvents(s.as(good), &berthv1.ListEventsRequest{}))(t).GetEvents()[0].GetActor())
	berthtest.WantError(t, s.overREST(good).rest(t, http.MethodGet, "/v1/backup", ""), codes.PermissionDenied, "ROLE_DENIED")

	parts, other := strings.Split(good, "."), strings.Split(corp.Token(issuertest.Claims{"sub": "root"}), ".")
	encode := base64.RawURLEncoding.EncodeToString
	shared := answered(jose.NewSigner(jose.SigningKey{Algorithm: jose.HS256, Key: []byte(corp.JWKS())}, nil))(t)
	withSharedSecret := answered(answered(shared.Sign(answered(base64.RawURLEncoding.DecodeString(parts[1]))(t)))(t).CompactSerialize())(t)
	for _, c := range []struct{ name, token, reason, says string }{
		{"another audience", corp.Token(issuertest.Claims{"aud": "other"}), "CREDENTIALS_UNKNOWN", `audience is ["other"]`},
		{"no audience", corp.Token(issuertest.Claims{"aud": nil}), "CREDENTIALS_UNKNOWN", "audience"},
		{"another issuer", stranger.Token(nil), "CREDENTIALS_UNKNOWN", "is not in the server's callers file"},
		{"the right key, as another issuer", corp.Token(issuertest.Claims{"iss": stranger.URL}), "CREDENTIALS_UNKNOWN", "is not in the server's"},
		{"another's key", stranger.Token(issuertest.Claims{"iss": corp.URL}), "CREDENTIALS_UNKNOWN", "not signed by a key of its issuer"},
		{"other claims", parts[0] + "." + other[1] + "." + parts[2], "CREDENTIALS_UNKNOWN", "not signed by a key of its issuer"},
		{"no signature", parts[0] + "." + parts[1] + ".", "CREDENTIALS_UNKNOWN", "not signed by a key of its issuer"},
		{"unsigned", encode([]byte(`{"alg":"none"}`)) + "." + parts[1] + ".", "CREDENTIALS_UNKNOWN", "nor a signed token"},
		{"a shared secret", withSharedSecret, "CREDENTIALS_UNKNOWN", "nor a signed token"},
		{"expired", corp.Token(issuertest.Claims{"exp": time.Now().Add(-time.Second).Unix()}), "TOKEN_EXPIRED", "expired"},
		{"no expiry", corp.Token(issuertest.Claims{"exp": nil}), "TOKEN_EXPIRED", "expired"},
		{"not yet good", corp.Token(issuertest.Claims{"nbf": time.Now().Add(time.Hour).Unix()}), "CREDENTIALS_UNKNOWN", "not before"},
		{"no subject", corp.Token(issuertest.Claims{"sub": nil}), "CREDENTIALS_UNKNOWN", `lacks the claim "sub"`},
		{"no token at all", "token-of-a-stranger", "CREDENTIALS_UNKNOWN", "neither"},
	} {
		t.Run(c.name, func(t *testing.T) {
			_, err := s.whoAmI(c.token)
			berthtest.WantError(t, err, codes.Unauthenticated, c.reason, c.says)
			berthtest.WantError(t, s.overREST(c.token).rest(t, http.MethodGet, "/v1/whoami", ""), codes.Unauthenticated, c.reason, c.says)
		})
	}
	assert.Zero(t, stranger.KeyFetches.Load(), "a token chose whom the server calls")
	assert.NotContains(t, s.log.String(), parts[1])
}

func TestAnIssuerRotatesItsKeys(t *testing.T) {
	t.Parallel()
	corp := issuertest.Start(t)
	s := startSignIn(t, issuerEntry("corp", corp.URL, ""))
	first := corp.Token(nil)
	s.wantCaller(first, "corp:someone")

	corp.Rotate(true)
	api := answered(client.New(client.Config{Address: s.Addr.GRPC, Token: corp.Token(nil)}))(t)
	defer func() { _ = api.Close() }()
	answered(api.WhoAmI(t.Context(), &berthv1.WhoAmIRequest{}))(t)
	s.wantCaller(first, "corp:someone")

	corp.Rotate(false)
	s.wantCaller(corp.Token(nil), "corp:someone")
	_, err := s.whoAmI(first)
	berthtest.WantError(t, err, codes.Unauthenticated, "CREDENTIALS_UNKNOWN", "not signed by a key")
}

func TestAnIssuerThatIsDownHoldsUpNobodyElse(t *testing.T) {
	t.Parallel()
	down, hung, up := issuertest.Start(t), issuertest.Start(t), issuertest.Start(t)
	down.Down.Store(true)
	hung.Hung.Store(true)
	entries := []string{issuerEntry("down", down.URL, ""), issuerEntry("hung", hung.URL, ""), issuerEntry("up", up.URL, "")}
	s := startSignIn(t, entries...)
	for _, issuer := range []*issuertest.Issuer{down, hung} {
		_, err := s.askOnce(issuer.Token(nil))
		berthtest.WantError(t, err, codes.Unavailable, "ISSUER_UNAVAILABLE")
	}
	s.wantCaller(opsToken, "ops")
	s.wantCaller(up.Token(nil), "up:someone")
	berthtest.Eventually(t, "the failure is reported", func() bool {
		return strings.Contains(s.metrics(), `berth_issuer_failing{issuer="down"} 1`) && strings.Contains(s.log.String(), "issuer=down")
	})
	down.Down.Store(false)
	s.wantCaller(down.Token(nil), "down:someone")
	assert.Contains(t, s.metrics(), `berth_issuer_failing{issuer="down"} 0`)

	// Keys that were fetched outlast an outage, and a change to the file meanwhile.
	up.Down.Store(true)
	before := up.Token(nil)
	up.Rotate(true)
	berthtest.Eventually(t, "a fetch has failed", func() bool {
		_, err := s.askOnce(up.Token(nil))
		berthtest.WantError(t, err, codes.Unavailable, "ISSUER_UNAVAILABLE")
		return strings.Contains(err.Error(), "cannot fetch")
	})
	s.setIssuers(issuerEntry("renamed", up.URL, ""))
	berthtest.Eventually(t, "the file is reloaded", func() bool { return answered(s.askOnce(before))(t).GetName() == "renamed:someone" })
}

func TestAnIssuerWhoseCertificateIsNotTrustedSignsNobodyIn(t *testing.T) {
	t.Parallel()
	corp := issuertest.StartTLS(t)
	s := startSignIn(t, issuerEntry("corp", corp.URL, ""))
	berthtest.Eventually(t, "the cause is logged", func() bool { return strings.Contains(s.log.String(), "certificate") })
	_, err := s.askOnce(corp.Token(nil))
	berthtest.WantError(t, err, codes.Unavailable, "ISSUER_UNAVAILABLE")
}

func TestAStreamEndsWithItsTokenAndAClientGoesOnWithTheNext(t *testing.T) {
	t.Parallel()
	corp := issuertest.Start(t)
	s := startSignIn(t, issuerEntry("corp", corp.URL, ""))
	s.wantCaller(corp.Token(nil), "corp:someone")
	expires := time.Now().Add(5 * time.Second).Truncate(time.Second)
	brief := corp.Token(issuertest.Claims{"exp": expires.Unix()})
	put := func(name string) {
		answered(s.Inventory.PutCluster(s.as(opsToken), &berthv1.PutClusterRequest{Provider: "a", Name: name}))(t)
	}
	put("before")

	idle := answered(s.Events.WatchEvents(s.as(brief), &berthv1.WatchEventsRequest{}))(t)
	answered(idle.Recv())(t)
	file := berthtest.WriteFile(t, "token", brief)
	api := answered(client.New(client.Config{Address: s.Addr.GRPC, TokenSource: answered(client.TokenFile(file))(t)}))(t)
	defer func() { _ = api.Close() }()
	for event, err := range api.FollowEvents(t.Context(), &berthv1.WatchEventsRequest{AfterRevision: new(int64(0))}) {
		require.NoError(t, err)
		if event.GetName() == "a/after" {
			break
		}
		require.NoError(t, os.WriteFile(file, []byte(corp.Token(nil)), 0o600))
		_, err = idle.Recv()
		berthtest.WantError(t, err, codes.Unauthenticated, "TOKEN_EXPIRED")
		assert.False(t, time.Now().Before(expires.Add(-100*time.Millisecond)), "the stream ended early")
		put("after")
	}
	berthtest.Eventually(t, "the token that was good is refused", func() bool {
		_, err := s.askOnce(brief)
		return berthtest.Reason(err) == "TOKEN_EXPIRED"
	})
}

func BenchmarkAdmission(b *testing.B) {
	corp := issuertest.Start(b)
	file := "callers: [{name: ops, role: admin, token: " + opsToken + "}]\nissuers:\n" + issuerEntry("corp", corp.URL, "jwks: "+strconv.Quote(corp.JWKS())+",")
	s := berthtest.Start(b, server.Config{CallersFile: berthtest.WriteFile(b, "callers.yaml", file)})
	for name, token := range map[string]string{"listed": opsToken, "signed": corp.Token(nil)} {
		b.Run(name, func(b *testing.B) {
			ctx := metadata.AppendToOutgoingContext(b.Context(), "authorization", "Bearer "+token)
			for b.Loop() {
				_, err := s.Inventory.ListClusters(ctx, &berthv1.ListClustersRequest{})
				require.NoError(b, err)
			}
		})
	}
}
