package server

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/termjail/termjail/internal/doctor"
	"github.com/termjail/termjail/internal/explain"
	"github.com/termjail/termjail/internal/session"
	"github.com/termjail/termjail/jail"
	"github.com/termjail/termjail/server/internal/schema"
	"github.com/termjail/termjail/server/internal/tool"
)

func (s *Server) sandboxInfoTool() tool.Tool {
	return tool.Tool{
		Name:        "sandbox_info",
		Group:       tool.TerminalGroup,
		Title:       "Check the jail",
		Description: "Show what the jail really enforces here, as tested, and how to fix what is weak.",
		Hints:       tool.Hints{ReadOnly: true, Idempotent: true},
		Result:      infoFields(),
		Bind: func() (schema.Params, tool.Handler) {
			var work bool
			params := schema.Params{
				schema.Flag(&work, "work", "Also try git, Node, Python and more, for up to a minute. "+
					"Leaves out private paths, for a bug report."),
			}
			return params, func(ctx context.Context, call *tool.Call) (*mcp.CallToolResult, error) {
				if work {
					call.IsForBugReport = true
					return tool.Present(s.sandboxInfoWithWork(ctx))
				}
				return tool.Present(s.sandboxInfo(ctx))
			}
		},
	}
}

// An infoResult is the result of sandbox_info. [infoFields] describes it.
type infoResult struct {
	Notes []string `json:"notes,omitempty"`
	*jail.Report
	*doctor.WorkReport
	ReadOnly    bool     `json:"read_only"`
	AllowRead   []string `json:"allow_read,omitempty"`
	AllowWrite  []string `json:"allow_write,omitempty"`
	Network     string   `json:"network"`
	AllowDomain []string `json:"allow_domain,omitempty"`
	Publish     []uint16 `json:"publish,omitempty"`
	Grants      []string `json:"grants,omitempty"`
	Credentials []string `json:"credentials,omitempty"`
	Shell       string   `json:"shell"`
	Cwd         string   `json:"cwd"`
	Limits      limits   `json:"limits"`
}

type limits struct {
	TimeoutSecs    float64 `json:"timeout_secs,omitempty"`
	MaxTimeoutSecs float64 `json:"max_timeout_secs,omitempty"`
	MaxWaitSecs    float64 `json:"max_wait_secs,omitempty"`
	MaxOutputBytes int64   `json:"max_output_bytes,omitempty"`
	MaxMemoryBytes int64   `json:"max_memory_bytes,omitempty"`
	MaxProcesses   int     `json:"max_processes,omitempty"`
}

func infoFields() []schema.Field {
	var guarantees, mechanisms []schema.Field
	for _, g := range jail.Guarantees() {
		guarantees = append(guarantees, schema.Field{Name: string(g), Type: schema.Object})
	}
	for _, m := range jail.Mechanisms() {
		mechanisms = append(mechanisms, schema.Field{Name: string(m), Type: schema.String})
	}
	limitFields := []schema.Field{
		{Name: "timeout_secs", Type: schema.Number},
		{Name: "max_timeout_secs", Type: schema.Number},
		{Name: "max_wait_secs", Type: schema.Number},
		{Name: "max_output_bytes", Type: schema.Integer},
		{Name: "max_memory_bytes", Type: schema.Integer},
		{Name: "max_processes", Type: schema.Integer},
	}
	return []schema.Field{
		{Name: "platform", Type: schema.String, Required: true},
		{Name: "workspace", Type: schema.Array, Required: true, Items: tool.StringItems},
		{Name: "guarantees", Type: schema.Object, Required: true, Fields: guarantees,
			Description: "Each has a state: enforced (the kernel refuses), " +
				"watched (termjail stops or reverts it), partial (see gaps) or open."},
		{Name: "missing", Type: schema.Object, Fields: mechanisms,
			Description: "Why each absent mechanism is not in use."},
		{Name: "broken", Type: schema.Array, Items: tool.StringItems,
			Description: "Installed programs that were tried and do not work in the jail."},
		{Name: "cleanup", Type: schema.Array, Items: tool.StringItems,
			Description: "On Windows, PowerShell commands that remove termjail's labels without termjail."},
		{Name: "version", Type: schema.String, Description: "With work, termjail's version."},
		{Name: "system", Type: schema.String, Description: "With work, the version of the operating system."},
		{Name: "work", Type: schema.Object,
			Description: "With work, each thing tried. It has a state (works, fails or absent), and may have output."},
		{Name: "read_only", Type: schema.Boolean, Required: true},
		{Name: "allow_read", Type: schema.Array, Items: tool.StringItems},
		{Name: "allow_write", Type: schema.Array, Items: tool.StringItems},
		{Name: "network", Type: schema.String, Required: true, Description: "The user's setting."},
		{Name: "allow_domain", Type: schema.Array, Items: tool.StringItems},
		{Name: "publish", Type: schema.Array, Items: &schema.Field{Type: schema.Integer}},
		{Name: "grants", Type: schema.Array, Items: tool.StringItems},
		{Name: "credentials", Type: schema.Array, Items: tool.StringItems},
		{Name: "shell", Type: schema.String, Required: true},
		{Name: "cwd", Type: schema.String, Required: true, Description: "The current folder."},
		{Name: "limits", Type: schema.Object, Required: true, Fields: limitFields,
			Description: "A limit that is absent is off."},
		{Name: "notes", Type: schema.Array, Items: tool.StringItems,
			Description: "What the user should be told, such as why no command can run."},
	}
}

// sandboxInfo answers even if an open guarantee keeps every command from running, and then says why.
func (s *Server) sandboxInfo(ctx context.Context) (*infoResult, error) {
	j, err := s.session.JailOrRefusal(ctx)
	if err != nil {
		return nil, err
	}
	cfg := s.session.Config()
	info := &infoResult{
		ReadOnly:    cfg.ReadOnly,
		AllowRead:   cfg.AllowRead,
		AllowWrite:  cfg.AllowWrite,
		Network:     "off",
		Publish:     slices.Concat(cfg.Published, cfg.GrantedPorts),
		Credentials: cfg.Credentials.Describe(),
		Shell:       j.Shell.Path,
		Cwd:         s.session.Cwd(),
		Notes:       cfg.Notices,
		Limits: limits{
			TimeoutSecs:    cfg.Timeout.Seconds(),
			MaxTimeoutSecs: cfg.MaxTimeout.Seconds(),
			MaxWaitSecs:    cfg.MaxWait.Seconds(),
			MaxOutputBytes: cfg.MaxOutputSize,
			MaxMemoryBytes: cfg.MaxMemory,
			MaxProcesses:   cfg.MaxProcesses,
		},
	}
	if cfg.Network == jail.NetworkOn {
		info.Network = "on"
	} else if cfg.Gateway.Packages {
		info.Network = "packages"
	}
	for _, rule := range j.Gateway.Rules() {
		info.AllowDomain = append(info.AllowDomain, rule.String())
	}
	for _, grant := range cfg.FileGrants() {
		info.Grants = append(info.Grants, grant.String())
	}
	if j.Refusal != nil {
		info.Notes = append([]string{"Blocked: " + explain.CannotRunCommands(j.Refusal)}, cfg.Notices...)
	}
	if j.Refusal == nil && !j.HidesSecrets() {
		info.Notes = append(slices.Clip(info.Notes), explain.SecretsOnlyBlanked)
	}
	if info.Report, err = j.Report(ctx); err != nil {
		return nil, fmt.Errorf("the guarantees could not be tried: %w. %s tells the user more",
			err, explain.Command("doctor"))
	}
	return info, nil
}

// sandboxInfoWithWork adds what "termjail doctor --work" tries, and takes out what is private.
func (s *Server) sandboxInfoWithWork(ctx context.Context) (*infoResult, error) {
	if s.cfg.Whitelist != nil {
		return nil, session.BlockedError("trying everyday work starts programs that the whitelist may lack. " +
			"The user can do it with " + explain.Command("doctor --work"))
	}
	// A host may let this tool run unasked, so it runs nothing that the assistant has written.
	options := doctor.Options{Version: s.version, Began: time.Now(), AvoidsCommandsFiles: true}
	j, err := s.session.JailOrRefusal(ctx)
	if err != nil {
		return nil, doctor.PrivatePathsOf(s.session.Config()).HideInError(err)
	}
	private := doctor.PrivatePathsOf(s.session.Config(), j.Policy.System...)
	options.Private = private
	info, err := s.sandboxInfo(ctx)
	if err == nil {
		info.WorkReport, err = doctor.TryWork(ctx, j, options)
	}
	if err != nil {
		return nil, private.HideInError(err)
	}
	info.Report = private.HideInReport(info.Report)
	info.Shell, info.Cwd = private.Hide(info.Shell), "<current folder>"
	info.AllowRead, info.AllowWrite = private.HideInAll(info.AllowRead), private.HideInAll(info.AllowWrite)
	info.Notes = private.HideInAll(info.Notes)
	info.AllowDomain, info.Grants, info.Credentials = nil, nil, nil
	return info, nil
}

func (r *infoResult) AddNotes(notes []string) { r.Notes = slices.Concat(r.Notes, notes) }

func (r *infoResult) Text() string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(r) // it holds nothing that cannot be encoded
	return strings.TrimSuffix(text.String(), "\n")
}
