package access

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-io/berth/server/internal/problem"
)

type listing struct{ cluster string }

var ownCluster = OrOwnAgent(Readers, func(r *listing) *string { return &r.cluster })

func TestAnAgentIsHeldToItsCluster(t *testing.T) {
	agent := &Caller{Role: Agent, Cluster: "aws/a"}
	for _, c := range []struct {
		caller      *Caller
		asked, want string
		refused     bool
	}{
		{agent, "", "aws/a", false},
		{agent, "aws/a", "aws/a", false},
		{agent, "aws/ab", "", true},
		{&Caller{Role: Reader}, "", "", false},
		{&Caller{Role: Reader}, "aws/b", "aws/b", false},
		{&Caller{}, "", "", true},
	} {
		request := &listing{c.asked}
		err := ownCluster.Confine(c.caller, request)
		if c.refused {
			assert.Equal(t, problem.Denied, problem.ClassOf(err), "%+v asks for %q", c.caller, c.asked)
			continue
		}
		require.NoError(t, err, "%+v asks for %q", c.caller, c.asked)
		assert.Equal(t, c.want, request.cluster, "%+v asks for %q", c.caller, c.asked)
	}
}

func TestWhatIsNotDeclaredIsDenied(t *testing.T) {
	agent := &Caller{Role: Agent, Cluster: "aws/a"}
	type otherRequest struct{ cluster string }
	assert.Equal(t, problem.Denied, problem.ClassOf(ownCluster.Confine(agent, &otherRequest{"aws/a"})), "a request of another type")
	assert.Equal(t, problem.Denied, problem.ClassOf(Rule{roles: Roles}.Confine(agent, &listing{"aws/a"})), "a rule that names no cluster")
	for _, role := range Roles {
		assert.ErrorContains(t, Rule{}.Check(&Caller{Role: role}, "it"), "no role may call it")
	}
}
