// Package portforward carries TCP connections into and out of a jail: from commands to the
// gateway's proxy and to allowed ports of the host, and from the host to published ports.
// It runs in the caller, outside the jail.
package portforward

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"

	"github.com/termjail/termjail/internal/base/relay"
	"github.com/termjail/termjail/jail/internal/child"
)

// A Gateway serves the connections that leave the jail. Package jail documents its methods.
type Gateway interface {
	ServeProxy(ctx context.Context, conn net.Conn)
	Ports() []uint16
	ServePort(ctx context.Context, conn net.Conn, port uint16)
}

// Config says what to forward.
type Config struct {
	// Gateway is nil if no connection is to leave the jail.
	Gateway Gateway
	// Published lists the ports of the jail's loopback that the host's loopback reaches.
	Published []uint16
	// Env is the policy's environment, whose own proxy variables are left as they are.
	Env []string
	// JailLoopback is nil if commands share the host's loopback.
	JailLoopback Loopback
}

// A Forwarder holds the listeners of one jail.
type Forwarder struct {
	config Config
	// proxy is where the gateway's proxy listens, if there is a gateway.
	proxy    netip.AddrPort
	proxyEnv []string
	// redirects has the port of the listener that stands for each inspected address.
	redirects map[netip.AddrPort]uint16
	// permanent has the proxy and the published ports.
	permanent listenerGroup

	mu sync.Mutex
	// hostPorts has the listeners in the jail that lead to ports of the host. It is nil after Close.
	hostPorts map[uint16]*listenerGroup
	// morePublished has the listeners of [Forwarder.PublishMore].
	morePublished map[uint16]*listenerGroup
}

// Start publishes the ports, and starts the proxy if there is a gateway.
func Start(config Config) (*Forwarder, error) {
	f := &Forwarder{config: config, hostPorts: map[uint16]*listenerGroup{}, morePublished: map[uint16]*listenerGroup{}}
	for _, port := range config.Published {
		if err := f.publish(port); err != nil {
			f.Close()
			return nil, publishError(port, err)
		}
	}
	if config.Gateway == nil {
		return f, nil
	}
	if err := errors.Join(f.startProxy(), f.listenForInspector()); err != nil {
		f.Close()
		return nil, fmt.Errorf("starting the jail's proxy: %w", err)
	}
	return f, nil
}

func (f *Forwarder) publish(port uint16) error {
	if f.config.JailLoopback == nil {
		// A command will listen on the host's port itself, so only check that it is free.
		return tryListening(port)
	}
	return f.permanent.listen(listenOnHost, port, f.intoJail(port))
}

// CheckFree returns a [*PublishError] if a port could not be published now.
func CheckFree(port uint16) error {
	if err := tryListening(port); err != nil {
		return publishError(port, err)
	}
	return nil
}

func tryListening(port uint16) error {
	var check listenerGroup
	defer check.close()
	return check.listen(listenOnHost, port, func(context.Context, net.Conn) {})
}

// intoJail returns the handler for the connections to a published port.
func (f *Forwarder) intoJail(port uint16) func(context.Context, net.Conn) {
	return func(ctx context.Context, conn net.Conn) {
		if inside, err := relay.DialLoopback(port, f.config.JailLoopback.Dial); err == nil {
			relay.Join(ctx, conn, inside)
		}
	}
}

// A PublishError says why a port cannot be published.
type PublishError struct {
	Port  uint16
	Cause error
}

func publishError(port uint16, cause error) error { return &PublishError{Port: port, Cause: cause} }

func (e *PublishError) Error() string {
	if isAddressInUse(e.Cause) {
		return fmt.Sprintf("port %d cannot be published, because it is in use on this machine; "+
			"stop what listens there, or give --publish another", e.Port)
	}
	return fmt.Sprintf("port %d cannot be published (%v); give --publish another", e.Port, e.Cause)
}

func (e *PublishError) Unwrap() error { return e.Cause }

func (f *Forwarder) startProxy() error {
	listen := listenOnHost
	if f.config.JailLoopback != nil {
		listen = f.config.JailLoopback.Listen
	}
	const anyPort = 0
	listener, err := listen(netip.AddrPortFrom(relay.Loopbacks[0], anyPort))
	if err != nil {
		return err
	}
	f.proxy = netip.MustParseAddrPort(listener.Addr().String())
	f.proxyEnv = proxyEnv(f.proxy, f.config.Env)
	f.permanent.serve(listener, f.config.Gateway.ServeProxy)
	return nil
}

// proxyEnv returns the proxy variables, in both letter cases, that policyEnv has in neither.
func proxyEnv(proxy netip.AddrPort, policyEnv []string) (env []string) {
	url := "http://" + proxy.String()
	for _, v := range []struct{ name, value string }{
		{"HTTP_PROXY", url},
		{"HTTPS_PROXY", url},
		{"ALL_PROXY", url}, // not a socks5h: URL, with which Python's httpx refuses to start
		{"NO_PROXY", "localhost,127.0.0.1,::1,0.0.0.0"},
		// From version 2 on, Yarn reads only variables of its own.
		{"YARN_HTTP_PROXY", url},
		{"YARN_HTTPS_PROXY", url},
	} {
		lower := strings.ToLower(v.name)
		if !child.HasEnv(policyEnv, v.name) && !child.HasEnv(policyEnv, lower) {
			env = child.MergeEnv(env, lower+"="+v.value, v.name+"="+v.value)
		}
	}
	return env
}

// HasProxy reports whether the gateway's proxy was started.
func (f *Forwarder) HasProxy() bool { return f.proxy.IsValid() }

// Proxy returns the address of the gateway's proxy. It is not valid if there is none, or f is nil.
func (f *Forwarder) Proxy() netip.AddrPort {
	if f == nil {
		return netip.AddrPort{}
	}
	return f.proxy
}

// ProxyEnv returns the variables that lead programs to the proxy.
func (f *Forwarder) ProxyEnv() []string { return f.proxyEnv }

// Reachable returns the addresses outside the jail to which commands may connect now. It is for
// a jail that shares the host's loopback.
func (f *Forwarder) Reachable() (openings []Opening) {
	if !f.HasProxy() {
		return nil
	}
	for _, port := range f.config.Gateway.Ports() {
		for _, address := range relay.Loopbacks {
			at := netip.AddrPortFrom(address, port)
			openings = append(openings, Opening{Address: at, Port: cmp.Or(f.redirects[at], port)})
		}
	}
	return append(openings, Opening{Address: f.proxy, Port: f.proxy.Port()})
}

// SyncHostPorts makes the jail's own loopback lead to exactly the ports that the gateway allows
// now. It does nothing for a jail that shares the host's loopback.
func (f *Forwarder) SyncHostPorts() {
	if f.config.JailLoopback == nil || !f.HasProxy() {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.hostPorts == nil {
		return
	}
	allowed := f.config.Gateway.Ports()
	for port, listeners := range f.hostPorts {
		if !slices.Contains(allowed, port) {
			listeners.close()
			delete(f.hostPorts, port)
		}
	}
	for _, port := range allowed {
		// A published port would lead back to itself.
		if f.hostPorts[port] == nil && !f.isPublished(port) {
			f.openHostPort(port)
		}
	}
}

func (f *Forwarder) openHostPort(port uint16) {
	listeners := &listenerGroup{}
	err := listeners.listen(f.config.JailLoopback.Listen, port, func(ctx context.Context, conn net.Conn) {
		f.config.Gateway.ServePort(ctx, conn, port)
	})
	if err != nil {
		listeners.close() // a command listens there, and may have stopped by the next sync
		return
	}
	f.hostPorts[port] = listeners
}

// Close closes every listener and connection. It may be called again, and on a nil Forwarder.
func (f *Forwarder) Close() {
	if f == nil {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.permanent.close()
	for _, listeners := range f.hostPorts {
		listeners.close()
	}
	for _, listeners := range f.morePublished {
		listeners.close()
	}
	f.hostPorts = nil
}
