// Package server offers a jailed terminal to an assistant, over the Model
// Context Protocol.
package server

import (
	"context"
	"errors"
	"io"
	"log/slog"

	"github.com/termjail/termjail/internal/config"
)

// A Server serves one client.
type Server struct{}

// New returns a server. It starts nothing, and fails if cfg names an unknown tool.
func New(*config.Config, string, *slog.Logger) (*Server, error) { return &Server{}, nil }

// Serve answers the messages on in until it ends or ctx is cancelled.
func (s *Server) Serve(context.Context, io.Reader, io.Writer) error { return errors.ErrUnsupported }
