package api

import (
	"cmp"
	"iter"
	"slices"
	"unicode/utf8"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
)

func (s *configService) StreamRenderConfig(req *berthv1.StreamRenderConfigRequest,
	stream grpc.ServerStreamingServer[berthv1.StreamRenderConfigResponse],
) error {
	whole, err := s.RenderConfig(stream.Context(), cmp.Or(req.GetRequest(), &berthv1.RenderConfigRequest{}))
	if err != nil {
		return err
	}
	whole.Files = splitRenderedFiles(whole.GetFiles())
	return sendParts(stream, whole, func(part *berthv1.RenderConfigResponse) *berthv1.StreamRenderConfigResponse {
		return &berthv1.StreamRenderConfigResponse{Part: part}
	})
}

func (s *configService) StreamExplainConfig(req *berthv1.StreamExplainConfigRequest,
	stream grpc.ServerStreamingServer[berthv1.StreamExplainConfigResponse],
) error {
	whole, err := s.ExplainConfig(stream.Context(), cmp.Or(req.GetRequest(), &berthv1.ExplainConfigRequest{}))
	if err != nil {
		return err
	}
	return sendParts(stream, whole, func(part *berthv1.ExplainConfigResponse) *berthv1.StreamExplainConfigResponse {
		return &berthv1.StreamExplainConfigResponse{Part: part}
	})
}

func (s *configService) StreamPublished(req *berthv1.StreamPublishedRequest, stream grpc.ServerStreamingServer[berthv1.StreamPublishedResponse]) error {
	whole, err := s.GetPublished(stream.Context(), &berthv1.GetPublishedRequest{
		Name: req.GetName(), Version: req.GetVersion(), As: req.GetAs(), Namespace: req.GetNamespace(), AllowStale: req.GetAllowStale(),
	})
	if err != nil {
		return err
	}
	whole.Files = splitRenderedFiles(whole.GetFiles())
	return sendParts(stream, whole, func(part *berthv1.GetPublishedResponse) *berthv1.StreamPublishedResponse {
		return &berthv1.StreamPublishedResponse{Part: part}
	})
}

func (s *configService) StreamConfigSet(req *berthv1.StreamConfigSetRequest, stream grpc.ServerStreamingServer[berthv1.StreamConfigSetResponse]) error {
	whole, err := s.GetConfigSet(stream.Context(), &berthv1.GetConfigSetRequest{Name: req.GetName(), AllowStale: req.GetAllowStale()})
	if err != nil {
		return err
	}
	set := whole.GetConfigSet()
	set.Files = splitConfigFiles(set.GetFiles())
	return sendParts(stream, set, func(part *berthv1.ConfigSet) *berthv1.StreamConfigSetResponse {
		return &berthv1.StreamConfigSetResponse{Part: &berthv1.GetConfigSetResponse{ConfigSet: part, Revision: whole.GetRevision()}}
	})
}

func sendParts[M proto.Message, R any](stream grpc.ServerStreamingServer[R], whole M, wrap func(M) *R) error {
	for part := range parts(whole) {
		if err := stream.Send(wrap(part)); err != nil {
			return err
		}
	}
	return nil
}

// splitRenderedFiles turns each large file into several of the same name.
func splitRenderedFiles(files []*berthv1.RenderedFile) (split []*berthv1.RenderedFile) {
	for _, f := range files {
		if proto.Size(f) <= maxPartBytes {
			split = append(split, f)
			continue
		}
		for text, data := range contentPieces(f.GetText(), f.GetData()) {
			piece := &berthv1.RenderedFile{Name: f.GetName(), Format: f.GetFormat(), Hash: f.GetHash(), Content: &berthv1.RenderedFile_Text{Text: text}}
			if data != nil {
				piece.Content = &berthv1.RenderedFile_Data{Data: data}
			}
			split = append(split, piece)
		}
	}
	return split
}

// splitConfigFiles moves the content of each large file's base, schema and folder to further files
// of the same name. None stays in the first, which may be cut again and then repeats its fields.
func splitConfigFiles(files []*berthv1.ConfigFile) (split []*berthv1.ConfigFile) {
	for _, f := range files {
		if split = append(split, f); proto.Size(f) <= maxPartBytes {
			continue
		}
		for _, piece := range takeContent(f.GetBase()) {
			split = append(split, &berthv1.ConfigFile{Name: f.GetName(), Base: piece})
		}
		for _, piece := range takeContent(f.GetSchema()) {
			split = append(split, &berthv1.ConfigFile{Name: f.GetName(), Schema: piece})
		}
		for _, piece := range takeFolderContent(f.GetChart()) {
			split = append(split, &berthv1.ConfigFile{Name: f.GetName(), Chart: piece})
		}
		for _, piece := range takeFolderContent(f.GetManifests()) {
			split = append(split, &berthv1.ConfigFile{Name: f.GetName(), Manifests: piece})
		}
	}
	return split
}

// takeContent removes a file's content, and returns it in pieces.
func takeContent(file *berthv1.File) (pieces []*berthv1.File) {
	for text, data := range contentPieces(file.GetText(), file.GetData()) {
		piece := &berthv1.File{Content: &berthv1.File_Text{Text: text}}
		if data != nil {
			piece.Content = &berthv1.File_Data{Data: data}
		}
		pieces, file.Content = append(pieces, piece), nil
	}
	return pieces
}

// takeFolderContent removes the content of a folder's files, and returns a folder for each piece.
func takeFolderContent(folder *berthv1.Folder) (pieces []*berthv1.Folder) {
	for _, file := range folder.GetFiles() {
		for _, piece := range takeContent(file) {
			piece.Name = file.GetName()
			pieces = append(pieces, &berthv1.Folder{Files: []*berthv1.File{piece}})
		}
	}
	return pieces
}

// contentPieces cuts text, between characters, or data into pieces that each fit a part.
func contentPieces(text string, data []byte) iter.Seq2[string, []byte] {
	const size = maxPartBytes - 4<<10 // leaves room for the names
	return func(yield func(string, []byte) bool) {
		for piece := range slices.Chunk(data, size) {
			if !yield("", piece) {
				return
			}
		}
		for rest := text; rest != ""; {
			end := min(size, len(rest))
			for end < len(rest) && !utf8.RuneStart(rest[end]) {
				end--
			}
			if !yield(rest[:end], nil) {
				return
			}
			rest = rest[end:]
		}
	}
}
