package server

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/state"
)

// eventsService serves berth.v1.Events.
type eventsService struct {
	berthv1.UnimplementedEventsServer
	*deps
}

func newEventsService(d *deps) *eventsService { return &eventsService{deps: d} }

// An event's page key is its revision and index.
const eventKeyFormat = "%d.%d"

func (s *eventsService) ListEvents(ctx context.Context, req *berthv1.ListEventsRequest) (*berthv1.ListEventsResponse, error) {
	if err := checkEventFilter(req); err != nil {
		return nil, err
	}
	page, err := newPager(req)
	if err != nil {
		return nil, err
	}
	snapshot, err := s.snapshot(ctx, req)
	if err != nil {
		return nil, err
	}
	// The page starts after this event.
	revision, index := state.Revision(req.GetAfterRevision())+1, -1
	if page.after != "" {
		if _, err := fmt.Sscanf(page.after, eventKeyFormat, &revision, &index); err != nil {
			return nil, problem.New(problem.Invalid, reasonBadPageToken, "pageToken is not the nextPageToken of this list")
		}
	}
	if req.GetAfterRevision() != 0 {
		// Whoever names a revision counts on missing nothing after it.
		if err := checkEventsKept(snapshot, revision-1); err != nil {
			return nil, err
		}
	}
	resp := &berthv1.ListEventsResponse{Revision: int64(snapshot.Revision())}
	for events, err := range snapshot.EventsAfter(revision - 1) {
		if err != nil {
			return nil, err
		}
		for _, e := range events {
			if e.Revision == revision && e.Index <= index || !wantsEvent(req, e) {
				continue
			}
			m := eventToProto(e)
			if !page.take(fmt.Sprintf(eventKeyFormat, e.Revision, e.Index), proto.Size(m)) {
				resp.NextPageToken = page.nextToken()
				return resp, nil
			}
			resp.Events = append(resp.Events, m)
		}
	}
	return resp, nil
}

func (s *eventsService) WatchEvents(req *berthv1.WatchEventsRequest, stream grpc.ServerStreamingServer[berthv1.WatchEventsResponse]) error {
	if err := checkEventFilter(req); err != nil {
		return err
	}
	changes := func(w *watcher, snapshot *state.Snapshot, after state.Revision) error {
		var pending []*berthv1.Event
		bytes := 0
		flush := func(reached state.Revision) error {
			resp := &berthv1.WatchEventsResponse{Events: pending, Revision: int64(reached)}
			pending, bytes = nil, 0
			return w.send(reached, func() error { return stream.Send(resp) })
		}
		for events, err := range snapshot.EventsAfter(after) {
			for _, e := range events {
				if wantsEvent(req, e) {
					pending = append(pending, eventToProto(e))
					bytes += proto.Size(pending[len(pending)-1])
				}
			}
			if err == nil && bytes > maxPartBytes {
				err = flush(events[0].Revision)
			}
			if err != nil {
				return err
			}
		}
		if len(pending) == 0 {
			return nil
		}
		return flush(snapshot.Revision())
	}
	return s.watch(stream.Context(), req.AfterRevision, checkEventsKept, changes, func(revision state.Revision) error {
		return stream.Send(&berthv1.WatchEventsResponse{Revision: int64(revision)})
	})
}

func checkEventsKept(s *state.Snapshot, after state.Revision) error {
	return s.CheckResume(after, s.EventsDroppedAt())
}

type eventFilter interface {
	GetKind() string
	GetName() string
	GetType() string
}

// checkEventFilter refuses a misspelt kind or type, which would pass for a quiet server.
func checkEventFilter(filter eventFilter) error {
	if name := strings.ToLower(filter.GetType()); name != "" && !slices.Contains(state.EventTypes, name) {
		return problem.BadRequest("there is no event type %q%s", filter.GetType(), problem.DidYouMean(name, slices.Values(state.EventTypes)))
	}
	var names []string
	for _, k := range resourceKinds {
		if filter.GetKind() == "" || strings.EqualFold(filter.GetKind(), string(k.kind)) {
			return nil
		}
		names = append(names, string(k.kind))
	}
	return problem.BadRequest("there is no kind %q; the kinds are %s", filter.GetKind(), strings.Join(names, ", "))
}

func wantsEvent(filter eventFilter, e state.Event) bool {
	return (filter.GetKind() == "" || strings.EqualFold(filter.GetKind(), string(e.Kind))) &&
		(filter.GetName() == "" || filter.GetName() == e.Name) &&
		(filter.GetType() == "" || strings.EqualFold(filter.GetType(), e.Type))
}

func eventToProto(e state.Event) *berthv1.Event {
	return &berthv1.Event{
		Revision: int64(e.Revision), Index: int32(e.Index), Time: timestamppb.New(e.Time),
		Type: e.Type, Kind: string(e.Kind), Name: e.Name, Actor: e.Actor, Message: e.Message, Details: e.Details,
	}
}
