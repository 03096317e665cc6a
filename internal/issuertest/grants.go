package issuertest

import (
	"crypto/rand"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/oauth2"
)

// grant is a code, a device code or a refresh token that has not been used.
type grant struct {
	request url.Values // what the client first asked for
	pending bool
}

// SetUser sets the claims of whoever signs in or refreshes from now on. With nil, both are refused.
func (i *Issuer) SetUser(claims Claims) {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.user = claims
}

func (i *Issuer) newGrant(g *grant) string {
	i.mu.Lock()
	defer i.mu.Unlock()
	code := rand.Text()
	i.grants[code] = g
	return code
}

func (i *Issuer) addGrants(mux *http.ServeMux) {
	mux.HandleFunc("GET /authorize", func(w http.ResponseWriter, r *http.Request) {
		query := r.URL.Query()
		answer := url.Values{"state": {query.Get("state")}, "code": {i.newGrant(&grant{request: query})}}
		i.mu.Lock()
		defer i.mu.Unlock()
		if i.user == nil {
			answer = url.Values{"state": {query.Get("state")}, "error": {"access_denied"}}
		}
		http.Redirect(w, r, query.Get("redirect_uri")+"?"+answer.Encode(), http.StatusFound)
	})
	mux.HandleFunc("POST /device", func(w http.ResponseWriter, r *http.Request) {
		code := i.newGrant(&grant{request: url.Values{"scope": {r.FormValue("scope")}}, pending: true})
		i.reply(w, http.StatusOK, Claims{
			"device_code": code, "user_code": "ABCD-EFGH", "verification_uri": i.URL + "/activate/" + code, "expires_in": 600, "interval": 1,
		})
	})
	mux.HandleFunc("GET /activate/{code}", func(_ http.ResponseWriter, r *http.Request) {
		i.mu.Lock()
		defer i.mu.Unlock()
		i.grants[r.PathValue("code")].pending = false
	})
	mux.HandleFunc("POST /token", i.serveToken)
}

// redeem uses up the grant that r names, and returns it with the user's claims, or else an OAuth error.
func (i *Issuer) redeem(r *http.Request) (*grant, Claims, string) {
	i.mu.Lock()
	defer i.mu.Unlock()
	code := r.FormValue("code") + r.FormValue("device_code") + r.FormValue("refresh_token")
	g := i.grants[code]
	switch {
	case r.FormValue("client_id") != Audience:
		return nil, nil, "invalid_client"
	case g == nil || i.user == nil:
		return nil, nil, "invalid_grant"
	case g.pending:
		return nil, nil, "authorization_pending"
	case r.Form.Has("code") && (g.request.Get("code_challenge") != oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier")) ||
		g.request.Get("redirect_uri") != r.FormValue("redirect_uri")):
		return nil, nil, "invalid_grant"
	}
	delete(i.grants, code)
	return g, maps.Clone(i.user), ""
}

func (i *Issuer) serveToken(w http.ResponseWriter, r *http.Request) {
	if r.FormValue("grant_type") == "refresh_token" {
		i.Refreshes.Add(1)
	}
	g, claims, refusal := i.redeem(r)
	if refusal != "" {
		i.reply(w, http.StatusBadRequest, Claims{"error": refusal})
		return
	}
	scopes := strings.Fields(g.request.Get("scope"))
	if !slices.Contains(scopes, "groups") {
		delete(claims, "groups")
	}
	if g.request.Has("nonce") {
		claims["nonce"] = g.request.Get("nonce")
	}
	answer := Claims{"access_token": rand.Text(), "token_type": "Bearer", "id_token": i.Token(claims)}
	if slices.Contains(scopes, "offline_access") {
		answer["refresh_token"] = i.newGrant(&grant{request: url.Values{"scope": g.request["scope"]}})
	}
	i.reply(w, http.StatusOK, answer)
}
