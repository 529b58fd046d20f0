package agents

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/tool"
	"chainwhisper/runtime/version"
	"chainwhisper/signer/api"
	"chainwhisper/signer/owner"
	"chainwhisper/signer/socket"
)

const maxCallBytes = 2 << 20

// Server is a state directory's local socket. Holding it makes a signer the only one there.
type Server struct {
	listener net.Listener
	web      *http.Server
	signer   atomic.Pointer[Signer]
	tools    []tool.Tool
}

// Listen takes the state directory, or returns socket.ErrAlreadyRunning. Callers wait until Serve.
func Listen(directory string) (*Server, error) {
	listener, err := socket.Listen(directory)
	if err != nil {
		return nil, err
	}
	server := &Server{listener: listener, tools: tools()}
	routes := http.NewServeMux()
	route(server, routes, api.CallPath, server.call)
	route(server, routes, api.OverviewPath, func(_ context.Context, c caller, _ api.Call) api.Overview { return c.overview() })
	route(server, routes, api.PresencePath, attend)
	server.web = &http.Server{Handler: routes, ConnContext: socket.ConnContext, ReadHeaderTimeout: 10 * time.Second}
	return server, nil
}

// Serve answers calls with this signer from now on, in place of any earlier one.
func (server *Server) Serve(signer *Signer) {
	if previous := server.signer.Swap(signer); previous != nil {
		previous.Presence.Dismiss()
		return
	}
	go func() { slog.Debug("the local socket closed", "reason", server.web.Serve(server.listener)) }()
}

// Close ends all calls and gives up the state directory.
func (server *Server) Close() error {
	if server.signer.Load() == nil {
		return server.listener.Close()
	}
	return server.web.Close()
}

func route[T any](server *Server, routes *http.ServeMux, path string, answer func(context.Context, caller, api.Call) T) {
	routes.HandleFunc("POST "+path, func(w http.ResponseWriter, r *http.Request) {
		var call api.Call
		if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxCallBytes)).Decode(&call); err != nil {
			http.Error(w, "not a call", http.StatusBadRequest)
			return
		}
		c, peer := caller{signer: server.signer.Load(), name: cmp.Or(owner.AgentName(call.Agent), "unnamed client")}, socket.PeerFrom(r.Context())
		c.signer.Presence.Note(c.name, fmt.Sprintf("%s (pid %d), started by %s", processName(peer.Name), peer.PID, processName(peer.ParentName)))
		if err := json.NewEncoder(w).Encode(answer(r.Context(), c, call)); err != nil {
			slog.Debug("a caller left before its answer", "error", err)
		}
	})
}

func processName(name string) string { return cmp.Or(owner.Plain(name, 40), "an unknown program") }

// alwaysOpen are the tools that need no permission, and that a shim of any version may call.
var alwaysOpen = []string{api.SignerStatus.Name, api.OpenControlPanel.Name, api.PauseAutonomy.Name, api.TriggerKillSwitch.Name}

func (server *Server) call(ctx context.Context, c caller, call api.Call) tool.Result {
	ctx = tool.WithSimulated(ctx, c.signer.Network.Manifest.Simulated)
	c.otherVersion = call.Version != version.Number
	if c.otherVersion && !slices.Contains(alwaysOpen, call.Tool) {
		return tool.Signer.Refuse(ctx, errOtherVersion)
	}
	i := slices.IndexFunc(server.tools, func(t tool.Tool) bool { return t.Name == call.Tool })
	if i < 0 {
		return tool.Signer.Refuse(ctx, fault.New(fault.UnsupportedTool, "the signer has no such tool"))
	}
	return server.tools[i].Call(context.WithValue(ctx, callerKey{}, c), call.Arguments)
}

var errOtherVersion = fault.New(fault.RestartRequired, "the running ChainWhisper app is version %s, and this server is another", version.Number).
	Then("The owner must restart the app after an upgrade, and then the MCP client.")

func attend(ctx context.Context, c caller, _ api.Call) struct{} {
	dismissed, leave := c.signer.Presence.Enter(c.name)
	c.signer.Changes.Announce()
	select {
	case <-ctx.Done():
	case <-dismissed:
	}
	leave()
	c.signer.Changes.Announce()
	return struct{}{}
}
