package auth

import (
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/berth-io/berth/server/internal/rpcerror"
)

// Rule says who may make a call. The zero Rule allows nobody.
type Rule struct {
	// Public calls need no credentials.
	Public bool
	// Writes is set if the call can change what is stored.
	Writes bool
	roles  []Role // the most powerful first
}

// The rules that pages outside the API share with RPCs.
var (
	AnyCaller = Rule{roles: roles}
	Readers   = Rule{roles: []Role{Admin, Writer, Reader}}
)

// exceptions are the services and methods whose rule does not follow from their shape.
var exceptions = map[protoreflect.FullName]Rule{
	"grpc.health.v1.Health":                    {Public: true},
	"grpc.reflection.v1.ServerReflection":      AnyCaller,
	"grpc.reflection.v1alpha.ServerReflection": AnyCaller,
	"berth.v1.Admin.Backup":                    {roles: []Role{Admin}},
	"berth.v1.Admin.Restore":                   {roles: []Role{Admin}, Writes: true},
	"berth.v1.Planner.ListTargets":             AnyCaller,
	"berth.v1.Planner.WatchTargets":            AnyCaller,
}

// RuleOf returns the rule of an RPC. One whose request has a request id is for writers, one
// that declares no side effects is for readers, and any other is denied to all.
func RuleOf(method protoreflect.MethodDescriptor) Rule {
	for _, name := range []protoreflect.FullName{method.FullName(), method.Parent().FullName()} {
		if rule, ok := exceptions[name]; ok {
			return rule
		}
	}
	options, _ := method.Options().(*descriptorpb.MethodOptions)
	switch {
	case method.Input().Fields().ByName("request_id") != nil:
		return Rule{roles: []Role{Admin, Writer}, Writes: true}
	case options.GetIdempotencyLevel() == descriptorpb.MethodOptions_NO_SIDE_EFFECTS:
		return Readers
	default:
		return Rule{}
	}
}

// Check refuses a caller whose role may not call what.
func (r Rule) Check(caller *Caller, what string) error {
	if r.Public || slices.Contains(r.roles, caller.Role) {
		return nil
	}
	if len(r.roles) == 0 {
		return rpcerror.New(codes.PermissionDenied, ReasonRoleDenied, "no role may call %s", what)
	}
	return rpcerror.New(codes.PermissionDenied, ReasonRoleDenied, "caller %q has the role %s, and %s needs at least %s",
		caller.Name, caller.Role, what, r.roles[len(r.roles)-1])
}

// Confine returns the cluster, as PROVIDER/NAME, whose targets c gets when it asks for those
// of asked; "" is every cluster. An agent gets its own, and is refused any other.
func (c *Caller) Confine(asked string) (string, error) {
	switch {
	case slices.Contains(Readers.roles, c.Role):
		return asked, nil
	case c.Role == Agent && (asked == "" || asked == c.Cluster):
		return c.Cluster, nil
	default:
		return "", rpcerror.New(codes.PermissionDenied, ReasonOtherCluster,
			"caller %q is the agent of cluster %q, and sees no other's targets", c.Name, c.Cluster)
	}
}
