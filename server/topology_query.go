package server

import (
	"bytes"
	"cmp"
	"context"
	"sync"
	"sync/atomic"

	"google.golang.org/protobuf/proto"

	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
	"github.com/berth-io/berth/server/internal/limits"
	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/rpcerror"
	"github.com/berth-io/berth/server/internal/topology"
	"github.com/berth-io/berth/server/internal/tosca"
)

const (
	// A near match means reading every name, so only a query's first errors suggest one.
	mostSuggestions = 10
	// In a large deployment a lookup mostly waits for memory, so the cores share a long query.
	questionsPerPart = 64
)

func (s *topologyService) Query(ctx context.Context, req *berthv1.QueryRequest) (*berthv1.QueryResponse, error) {
	snapshot, view, err := s.readDeployment(ctx, req)
	if err != nil {
		return nil, err
	}
	q := &runningQuery{topologyService: s, deployment: nodeAt{snapshot: snapshot, view: view}, questions: req.GetQuestions()}
	q.lastToSuggest = sync.OnceValue(q.findLastToSuggest)
	parts, err := inParallel((len(q.questions)+questionsPerPart-1)/questionsPerPart, func(part int) (*[]byte, error) {
		buffer := answerBuffers.Get().(*[]byte)
		var err error
		*buffer, err = q.encodeAnswers(ctx, (*buffer)[:0], part*questionsPerPart)
		return buffer, err
	})
	if err != nil {
		return nil, err
	}
	if err := q.checkSize(0); err != nil {
		return nil, err
	}
	// The answers go out as they are encoded already, and reach the caller as Answers.
	resp := &berthv1.QueryResponse{Revision: q.deployment.revision()}
	resp.ProtoReflect().SetUnknown(joinAnswers(parts))
	return resp, nil
}

var answerBuffers = sync.Pool{New: func() any { return new([]byte) }}

// joinAnswers copies the parts into one, and gives their buffers back.
func joinAnswers(parts []*[]byte) []byte {
	const largestKept = 64 << 10
	encoded := make([][]byte, len(parts))
	for i, part := range parts {
		encoded[i] = *part
	}
	joined := bytes.Join(encoded, nil)
	for _, part := range parts {
		if cap(*part) <= largestKept {
			answerBuffers.Put(part)
		}
	}
	return joined
}

// runningQuery is what the parts of one Query share.
type runningQuery struct {
	*topologyService
	deployment nodeAt
	questions  []*berthv1.Question
	// lastToSuggest gives the last question whose error may suggest a near match.
	lastToSuggest func() int
	bytes         atomic.Int64 // of the parts that are done
}

// findLastToSuggest counts in the questions' order, which the parts do not keep to.
func (q *runningQuery) findLastToSuggest() int {
	view, missing := q.deployment.view, 0
	for i, question := range q.questions {
		if _, ok := question.GetAbout().(*berthv1.Question_Exists); ok {
			continue
		}
		host, asksHost := question.GetAbout().(*berthv1.Question_HostedOn)
		if view.Find(question.GetNode()) == nil || asksHost && view.Find(host.HostedOn) == nil {
			if missing++; missing == mostSuggestions {
				return i
			}
		}
	}
	return len(q.questions)
}

// encodeAnswers answers one part, as the bytes of a QueryResponse. Each answer is encoded
// while what it refers to is still in the processor's cache.
func (q *runningQuery) encodeAnswers(ctx context.Context, encoded []byte, first int) (_ []byte, err error) {
	end := min(first+questionsPerPart, len(q.questions))
	b := batch{runningQuery: q, nodeAt: q.deployment}
	one := &berthv1.QueryResponse{Answers: []*berthv1.Answer{{}}}
	q.prefetch(q.questions[first:end])
	for b.current = first; b.current < end; b.current++ {
		m := one.Answers[0]
		m.Reset()
		if err := b.answer(q.questions[b.current], m); err != nil {
			status := rpcerror.Status(err)
			m.Error = &berthv1.QuestionError{Code: int32(status.Code()), Reason: string(rpcerror.Reason(status)), Message: status.Message()}
		}
		if m.Lookup != nil {
			encoded, err = b.encoder.appendAnswer(encoded, m.Lookup)
		} else {
			encoded, err = proto.MarshalOptions{}.MarshalAppend(encoded, one)
		}
		if err := cmp.Or(err, ctx.Err(), q.checkSize(len(encoded)+b.discarded)); err != nil {
			return nil, err
		}
	}
	q.bytes.Add(int64(len(encoded) + b.discarded))
	return encoded, nil
}

func (q *runningQuery) prefetch(part []*berthv1.Question) {
	upcoming := make([]topology.Upcoming, 0, questionsPerPart)
	for _, question := range part {
		if property := question.GetProperty(); property != nil {
			upcoming = append(upcoming, topology.Upcoming{Node: question.GetNode(), Property: property.GetName()})
		}
	}
	q.deployment.view.Prefetch(upcoming)
}

func (q *runningQuery) checkSize(more int) error {
	if q.bytes.Load()+int64(more) > int64(q.limits.RequestBytes) {
		return limits.RequestBytes.Exceeded(problem.Pos{}, "bytes of answers to one query", q.limits.RequestBytes)
	}
	return nil
}

// batch answers the questions of one part.
type batch struct {
	*runningQuery
	nodeAt
	current int // the index of the question
	room    lookupRoom
	encoder lookupEncoder
	// discarded counts the bytes of answers that turned out too large to give.
	discarded int
}

func (b *batch) find(name string) (*topology.Node, error) {
	if node := b.view.Find(name); node != nil {
		return node, nil
	}
	if b.current > b.lastToSuggest() {
		return nil, problem.NotFound("node", name, nil)
	}
	return b.view.Node(name)
}

func (b *batch) answer(q *berthv1.Question, m *berthv1.Answer) (err error) {
	if _, ok := q.GetAbout().(*berthv1.Question_Exists); ok {
		m.Holds = new(b.view.Find(q.GetNode()) != nil)
		return nil
	}
	if b.node, err = b.find(q.GetNode()); err != nil {
		return err
	}
	switch about := q.GetAbout().(type) {
	case *berthv1.Question_Property:
		m.Lookup, err = b.property(about.Property, &b.room)
	case *berthv1.Question_Attribute:
		m.Attributes, err = b.attributes(about.Attribute)
	case *berthv1.Question_DerivedFrom:
		m.Holds, err = b.derivesFrom(about.DerivedFrom)
	case *berthv1.Question_HostedOn:
		m.Holds, err = b.isHostedOn(about.HostedOn)
	case *berthv1.Question_Hosted:
		m.Nodes = topology.Names(b.view.Hosted(b.node))
	case *berthv1.Question_Instances:
		m.Instances, err = forEachInstance(b, b.view.Instances(b.node), b.instance)
	default:
		m.Node = b.nodeToProto(b.nodeAt)
	}
	return err
}

func (b *batch) attributes(q *berthv1.AttributeQuestion) ([]*berthv1.InstanceLookup, error) {
	query, ids, err := b.attributeQuery(q)
	if err != nil {
		return nil, err
	}
	return forEachInstance(b, ids, func(id topology.ID) *berthv1.InstanceLookup { return b.attribute(id, query) })
}

// forEachInstance answers for every id, if that fits what one page of the call would hold.
func forEachInstance[M proto.Message](b *batch, ids topology.IDs, answer func(topology.ID) M) ([]M, error) {
	var out []M
	page := pager{room: maxPageSize}
	for id := range ids.All() {
		m := answer(id)
		if !page.take("", proto.Size(m)) {
			b.discarded += page.bytes
			return nil, problem.New(problem.Exhausted, problem.ReasonLimitExceeded,
				"the %d instances of node %q are too many for one answer; use ListInstances or GetAttribute, which have pages",
				ids.Len(), b.node.Name())
		}
		out = append(out, m)
	}
	return out, nil
}

func (b *batch) derivesFrom(name string) (*bool, error) {
	ancestor, err := b.view.Type(name, tosca.NodeType)
	if err != nil {
		return nil, err
	}
	return new(b.node.Type().DerivesFrom(ancestor)), nil
}

func (b *batch) isHostedOn(name string) (*bool, error) {
	host, err := b.find(name)
	if err != nil {
		return nil, err
	}
	return new(b.node.IsHostedOn(host)), nil
}
