package tool

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"regexp"
	"runtime/debug"
	"strings"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/secret/leak"
	"chainwhisper/runtime/version"
)

const maxPromptArgument = 2000

// Server is one MCP server.
type Server struct {
	Name         string
	Instructions string
	Tools        []Tool
	Resources    []Resource
	Prompts      []Prompt
	// Simulated labels every result.
	Simulated bool
	// Bind, if set, is given a copy of the server before each tool call and resource read. It is the
	// place to resolve the network once, and to set Simulated and the same Tools and Resources,
	// bound to that network. An error refuses the call.
	Bind func(*Server) error
}

// Resource is a JSON document that a client can read.
type Resource struct {
	URI, Name, Description string
	// Read returns the value to write as JSON.
	Read func() any
}

// Prompt is one user message made from one required argument.
type Prompt struct {
	Name, Description             string
	Argument, ArgumentDescription string
	Text                          func(argument string) string
}

func (s Server) build() (*server.MCPServer, error) {
	core := server.NewMCPServer(s.Name, version.Number,
		server.WithInstructions(s.Instructions),
		server.WithToolCapabilities(false),
		server.WithResourceCapabilities(false, false),
		server.WithPromptCapabilities(false),
	)
	for i, t := range s.Tools {
		listing, err := t.listing()
		if err != nil {
			return nil, fmt.Errorf("describe %s: %w", t.Name, err)
		}
		core.AddTool(listing, s.toolHandler(i))
	}
	for i, r := range s.Resources {
		core.AddResource(mcp.NewResource(r.URI, r.Name,
			mcp.WithResourceDescription(r.Description), mcp.WithMIMEType("application/json")), s.resourceHandler(i))
	}
	for _, p := range s.Prompts {
		core.AddPrompt(mcp.NewPrompt(p.Name, mcp.WithPromptDescription(p.Description),
			mcp.WithArgument(p.Argument, mcp.ArgumentDescription(p.ArgumentDescription), mcp.RequiredArgument())), p.handle)
	}
	return core, nil
}

func (t Tool) listing() (mcp.Tool, error) {
	input, inputErr := json.Marshal(t.InputSchema())
	output, outputErr := t.OutputSchema()
	return mcp.Tool{
		Name: t.Name, Description: t.Description, RawInputSchema: input, RawOutputSchema: output,
		Annotations: mcp.ToolAnnotation{
			ReadOnlyHint: &t.Hints.ReadOnly, DestructiveHint: &t.Hints.Destructive,
			IdempotentHint: &t.Hints.Idempotent, OpenWorldHint: &t.Hints.OpenWorld,
		},
	}, errors.Join(inputErr, outputErr)
}

// bound returns the server and the context that answer one request.
func (s Server) bound(ctx context.Context) (_ Server, _ context.Context, err error) {
	if s.Bind != nil {
		err = s.Bind(&s)
	}
	return s, WithSimulated(context.WithValue(ctx, clientKey{}, clientName(ctx)), s.Simulated), err
}

func clientName(ctx context.Context) string {
	if request := server.RequestProtocolInfoFromContext(ctx); request != nil && request.ClientInfo != nil {
		return request.ClientInfo.Name
	}
	if session, ok := server.ClientSessionFromContext(ctx).(server.SessionWithClientInfo); ok {
		return session.GetClientInfo().Name
	}
	return ""
}

func (s Server) toolHandler(i int) server.ToolHandlerFunc {
	return func(ctx context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		s, ctx, err := s.bound(ctx)
		if err != nil {
			return s.Tools[i].Shape.Refuse(ctx, err).message(), nil
		}
		return s.Tools[i].Call(ctx, request.Params.RawArguments).message(), nil
	}
}

// refuseUnknown returns the refusal of a call to a tool that the server lacks, or else nil.
func (s Server) refuseUnknown(ctx context.Context, name string) *mcp.CallToolResult {
	var names []string
	var shape Shape
	for _, t := range s.Tools {
		if t.Name == name {
			return nil
		}
		names, shape = append(names, t.Name), t.Shape
	}
	code := fault.UnsupportedTool
	if shape == Planner {
		code = fault.Unsupported
	}
	_, ctx, _ = s.bound(ctx) // Only the label is wanted; the missing tool is the error to report.
	result := shape.Refuse(ctx, fault.New(code, "%s has no such tool%s", s.Name, suggestion(name, names)).
		Then("Call one of "+strings.Join(names, ", ")+".")).message()
	result.ResultType = mcp.ResultTypeComplete
	return result
}

func (r Result) message() *mcp.CallToolResult {
	return &mcp.CallToolResult{
		Content:           []mcp.Content{mcp.NewTextContent(string(r.Body))},
		StructuredContent: r.structured(),
		IsError:           r.IsError,
	}
}

func (s Server) resourceHandler(i int) server.ResourceHandlerFunc {
	return func(ctx context.Context, _ mcp.ReadResourceRequest) ([]mcp.ResourceContents, error) {
		s, ctx, err := s.bound(ctx)
		if err != nil {
			return nil, fault.From(err)
		}
		r := s.Resources[i]
		result, err := render(ctx, r.Read())
		if err != nil {
			return nil, err
		}
		return []mcp.ResourceContents{mcp.TextResourceContents{URI: r.URI, MIMEType: "application/json", Text: string(result.Body)}}, nil
	}
}

func (p Prompt) handle(_ context.Context, request mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
	argument := strings.TrimSpace(request.Params.Arguments[p.Argument])
	if argument == "" || len(argument) > maxPromptArgument {
		return nil, fault.Invalid(p.Argument, "%s is required, in at most %d bytes", p.Argument, maxPromptArgument)
	}
	if leak.InText(argument) {
		return nil, fault.Invalid(p.Argument, "%s holds a secret; enter secrets only in the ChainWhisper app", p.Argument)
	}
	message := mcp.NewPromptMessage(mcp.RoleUser, mcp.NewTextContent(p.Text(argument)))
	return mcp.NewGetPromptResult(p.Description, []mcp.PromptMessage{message}), nil
}

const (
	maxLineBytes = 1 << 20
	// edgeBytes is how much of each end of an oversized line is searched for its id.
	edgeBytes = 256
	// drainTime lets requests that were piped in finish after the input has ended.
	drainTime = 2 * time.Second
)

// ServeStdio serves one client on the process's stdin and stdout, until stdin ends.
// Whatever else the process prints from now on goes to stderr.
func (s Server) ServeStdio(ctx context.Context) error {
	protocol := os.Stdout
	os.Stdout = os.Stderr
	return s.Serve(ctx, os.Stdin, protocol)
}

// Serve serves one client, a JSON-RPC message a line, until in or the context ends.
// It does without mcp-go's stdio loop, which has no line limit and whose fixed pool of
// workers would let waiting calls hold up a pause.
func (s Server) Serve(ctx context.Context, in io.Reader, out io.Writer) error {
	core, err := s.build()
	if err != nil {
		return err
	}
	session := server.NewInProcessSession("stdio", nil)
	if err := core.RegisterSession(ctx, session); err != nil {
		return fmt.Errorf("start the MCP session: %w", err)
	}
	ctx, cancel := context.WithCancel(core.WithContext(ctx, session))
	defer cancel()
	c := &connection{server: s, core: core, out: json.NewEncoder(out)}
	ended := make(chan error, 1)
	go func() {
		err := c.readAll(ctx, bufio.NewReader(in))
		defer time.AfterFunc(drainTime, cancel).Stop()
		c.requests.Wait()
		ended <- err
	}()
	select {
	case err := <-ended:
		return err
	case <-ctx.Done():
		return nil
	}
}

type connection struct {
	server   Server
	core     *server.MCPServer
	requests sync.WaitGroup

	mu  sync.Mutex // guards out
	out *json.Encoder
}

func (c *connection) readAll(ctx context.Context, in *bufio.Reader) error {
	for {
		line, whole, err := readLine(in)
		line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff")))
		switch {
		case !whole:
			c.fail(idAtEdge(line), mcp.INVALID_REQUEST, "the request is larger than 1 MiB")
		case len(line) > 0:
			c.dispatch(ctx, line)
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return fmt.Errorf("read from the MCP client: %w", err)
		}
	}
}

// readLine returns the next line. Of one that is too long it keeps only both ends.
func readLine(in *bufio.Reader) (line []byte, whole bool, err error) {
	whole = true
	for {
		part, err := in.ReadSlice('\n')
		line = append(line, part...)
		if len(line) > maxLineBytes {
			line, whole = append(line[:edgeBytes], line[len(line)-edgeBytes:]...), false
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return line, whole, err
		}
	}
}

// idAtEdge finds the id of a request that cannot be parsed, so that its caller is not left waiting.
// Clients write the id either before the parameters or after them.
func idAtEdge(line []byte) json.RawMessage {
	const id = `"id"\s*:\s*(-?\d{1,18}|"[\w.:-]{1,100}")\s*`
	head, tail := line[:min(edgeBytes, len(line))], line[max(0, len(line)-edgeBytes):]
	match := regexp.MustCompile(`^\{[^{\[]*` + id + `,`).FindSubmatch(head)
	if match == nil {
		match = regexp.MustCompile(id + `(,[^{}\[\]]*)?\}$`).FindSubmatch(tail)
	}
	if match == nil || !json.Valid(match[1]) {
		return nil
	}
	return match[1]
}

type header struct {
	ID     json.RawMessage `json:"id"`
	Method mcp.MCPMethod   `json:"method"`
	Params struct {
		Name string `json:"name"`
	} `json:"params"`
}

func (c *connection) dispatch(ctx context.Context, line []byte) {
	var request header
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(line, &request)); ok {
		var id json.RawMessage
		if strings.Contains(syntax.Error(), "max depth") {
			id = idAtEdge(line)
		}
		c.fail(id, mcp.PARSE_ERROR, "the request is not valid JSON, or is nested too deeply")
		return
	}
	if request.ID == nil || request.Method == mcp.MethodInitialize {
		// These change the session, so they keep their place in the stream.
		c.answer(ctx, request, line)
		return
	}
	c.requests.Go(func() { c.answer(ctx, request, line) })
}

func (c *connection) answer(ctx context.Context, request header, line []byte) {
	defer func() {
		if recovered := recover(); recovered != nil {
			log.Printf("a request panicked with a %T\n%s", recovered, debug.Stack())
			c.fail(request.ID, mcp.INTERNAL_ERROR, errFailed().Message)
		}
	}()
	if request.Method == mcp.MethodToolsCall && request.ID != nil {
		if refusal := c.server.refuseUnknown(ctx, request.Params.Name); refusal != nil {
			c.write(response{Version: mcp.JSONRPC_VERSION, ID: request.ID, Result: refusal})
			return
		}
	}
	if reply := c.core.HandleMessage(ctx, line); reply != nil {
		c.write(reply)
	}
}

type response struct {
	Version string                   `json:"jsonrpc"`
	ID      json.RawMessage          `json:"id"`
	Result  *mcp.CallToolResult      `json:"result,omitempty"`
	Error   *mcp.JSONRPCErrorDetails `json:"error,omitempty"`
}

func (c *connection) fail(id json.RawMessage, code int, message string) {
	c.write(response{Version: mcp.JSONRPC_VERSION, ID: id, Error: &mcp.JSONRPCErrorDetails{Code: code, Message: message}})
}

func (c *connection) write(message mcp.JSONRPCMessage) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.out.Encode(message); err != nil {
		log.Printf("write to the MCP client: %v", err)
	}
}
