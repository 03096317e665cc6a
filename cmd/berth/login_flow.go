package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
)

const issuerTimeout = 20 * time.Second

// withIssuerClient bounds each request that oidc and oauth2 make.
func withIssuerClient(ctx context.Context) context.Context {
	return oidc.ClientContext(ctx, &http.Client{Timeout: issuerTimeout})
}

// signIn has the user sign in at the issuer, and returns the tokens that it gives.
func (c *cli) signIn(ctx context.Context, issuer *berthv1.Issuer, o loginOptions) (savedLogin, error) {
	c.progress.stop()
	ctx = withIssuerClient(ctx)
	provider, err := oidc.NewProvider(ctx, issuer.GetUrl())
	if err != nil {
		return savedLogin{}, err
	}
	config := &oauth2.Config{
		ClientID: issuer.GetClientId(), ClientSecret: o.clientSecret, Endpoint: provider.Endpoint(), Scopes: scopesFor(issuer, provider),
	}
	if o.clientSecret == "" {
		config.Endpoint.AuthStyle = oauth2.AuthStyleInParams
	}
	c.note(func(p *printer) {
		p.linef("Signing in at %s, as its client %s.", issuer.GetUrl(), issuer.GetClientId())
	})
	var token *oauth2.Token
	var nonce string
	if o.device {
		token, err = c.signInOnDevice(ctx, config)
	} else {
		nonce = rand.Text()
		token, err = c.signInInBrowser(ctx, config, int(issuer.GetPort()), nonce, !o.noBrowser)
	}
	if err != nil {
		return savedLogin{}, err
	}
	saved := savedLogin{Issuer: issuer.GetUrl(), TokenURL: config.Endpoint.TokenURL, ClientID: config.ClientID, ClientSecret: o.clientSecret}
	if err := saved.take(ctx, token); err != nil {
		return savedLogin{}, err
	}
	id, err := provider.Verifier(&oidc.Config{ClientID: config.ClientID}).Verify(ctx, saved.IDToken)
	if err == nil && id.Nonce != nonce {
		err = errors.New("its token answers another request")
	}
	return saved, err
}

// scopesFor returns the server's scopes, or else the usual ones, as far as the issuer has them.
func scopesFor(issuer *berthv1.Issuer, provider *oidc.Provider) []string {
	scopes := issuer.GetScopes()
	if len(scopes) == 0 {
		scopes = []string{"email", "profile", oidc.ScopeOfflineAccess}
		var discovered struct {
			Scopes []string `json:"scopes_supported"`
		}
		if provider.Claims(&discovered) == nil && len(discovered.Scopes) > 0 {
			scopes = slices.DeleteFunc(append(scopes, "groups"), func(scope string) bool { return !slices.Contains(discovered.Scopes, scope) })
		}
	}
	if !slices.Contains(scopes, oidc.ScopeOpenID) {
		scopes = append([]string{oidc.ScopeOpenID}, scopes...)
	}
	return scopes
}

// signInOnDevice is the device authorization grant of RFC 8628.
func (c *cli) signInOnDevice(ctx context.Context, config *oauth2.Config) (*oauth2.Token, error) {
	if config.Endpoint.DeviceAuthURL == "" {
		return nil, errors.New("it offers no sign-in on another device; leave out --device")
	}
	var secret []oauth2.AuthCodeOption
	if config.ClientSecret != "" {
		secret = append(secret, oauth2.SetAuthURLParam("client_secret", config.ClientSecret))
	}
	device, err := config.DeviceAuth(ctx, secret...)
	if err != nil {
		return nil, err
	}
	c.note(func(p *printer) {
		p.linef("Open this address on any device, and give the code %s:", device.UserCode)
		p.linef("  %s", cmp.Or(device.VerificationURIComplete, device.VerificationURI))
	})
	token, err := config.DeviceAccessToken(ctx, device)
	if errors.Is(err, context.DeadlineExceeded) {
		err = errors.New("the code was not given in time")
	}
	return token, err
}

// signInInBrowser is the authorization code grant with PKCE and a redirect to loopback, as RFC 8252 has it.
func (c *cli) signInInBrowser(ctx context.Context, config *oauth2.Config, port int, nonce string, open bool) (*oauth2.Token, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(port)))
	if err != nil {
		return nil, err
	}
	config.RedirectURL = "http://" + listener.Addr().String() + "/callback"
	state, verifier, answers := rand.Text(), oauth2.GenerateVerifier(), make(chan url.Values, 1)
	callback := &http.Server{Handler: callbackHandler(state, answers), ReadHeaderTimeout: issuerTimeout}
	go func() { _ = callback.Serve(listener) }() // It ends by being closed.
	defer callback.Close()

	address := config.AuthCodeURL(state, oidc.Nonce(nonce), oauth2.S256ChallengeOption(verifier))
	c.note(func(p *printer) {
		p.linef("Open this address in a browser on this machine:")
		p.linef("  %s", address)
	})
	if open && isTerminal(c.stderr) {
		openBrowser(address)
	}
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case answer := <-answers:
		if answer.Has("error") {
			return nil, fmt.Errorf("it refused: %s", strings.TrimSpace(answer.Get("error")+" "+answer.Get("error_description")))
		}
		return config.Exchange(ctx, answer.Get("code"), oauth2.VerifierOption(verifier))
	}
}

// callbackHandler passes on the issuer's answer. Any page can call a loopback port, so it
// ignores a request that lacks the state.
func callbackHandler(state string, answers chan<- url.Values) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Get("state") != state {
			http.NotFound(w, r)
			return
		}
		const page = "You can close this page, and go back to the terminal.\n"
		w.Header().Set("Content-Length", strconv.Itoa(len(page)))
		fmt.Fprint(w, page)
		_ = http.NewResponseController(w).Flush() // The server is closed soon after the answer.
		select {
		case answers <- r.URL.Query():
		default:
		}
	}
}

// openBrowser may fail, since the address is printed too. That comes from the issuer, and the
// system's opener would run other things than a browser for other schemes.
func openBrowser(address string) {
	if !strings.HasPrefix(address, "https://") && !strings.HasPrefix(address, "http://") {
		return
	}
	opener := "xdg-open"
	if runtime.GOOS == "darwin" {
		opener = "open"
	}
	go func() { _ = exec.Command(opener, address).Run() }()
}
