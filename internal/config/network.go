package config

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/termjail/termjail/internal/network/gateway"
	"github.com/termjail/termjail/internal/network/proxy"
	"github.com/termjail/termjail/jail"
)

// setNetwork takes --network. For the jail, "packages" is the same as "off": the gateway does the rest.
func (l *loader) setNetwork(v value) error {
	mode, err := oneOf(v.text, []string{"off", "packages", "on"})
	if err != nil {
		return err
	}
	l.networkGiven = true
	l.Gateway.Packages = mode == "packages"
	l.Network = jail.NetworkOff
	if mode == "on" {
		l.Network = jail.NetworkOn
	}
	return nil
}

func (l *loader) addDomains(v value) error {
	for _, name := range splitWords(v.text) {
		rule, err := proxy.ParseRule(name)
		if err != nil {
			return err
		}
		l.Gateway.Rules = appendNew(l.Gateway.Rules, rule)
		l.domainGiven = true
	}
	return nil
}

func addPorts(ports *[]uint16, v value) error {
	for _, word := range splitWords(v.text) {
		port, err := strconv.ParseUint(word, 10, 16)
		if err != nil || port == 0 {
			return errors.New("a port is a number from 1 to 65535, and is always one of localhost")
		}
		*ports = appendNew(*ports, uint16(port))
	}
	return nil
}

// finishNetwork combines the network's settings. It needs the state folder, which protectOwnFiles finds.
func (l *loader) finishNetwork() error {
	namesHosts := l.domainGiven || len(l.Credentials.Tokens) > 0
	l.networkChosen = l.networkGiven || namesHosts
	for _, port := range l.allowPorts {
		l.Gateway.Rules = appendNew(l.Gateway.Rules, proxy.PortRule(port))
	}
	for _, port := range l.Published {
		if l.Gateway.Rules.Allow(proxy.Target{Host: "localhost", Port: port}) {
			return fmt.Errorf("port %d cannot both be published and allowed: "+
				"use --publish for a server in the jail, and --allow-port for one outside", port)
		}
	}
	l.Gateway.Grants = []gateway.Grants{l.Lasting().hosts(), l.ThisTime().hosts()}
	if l.Network == jail.NetworkOn {
		if l.domainGiven {
			l.Notices = append(l.Notices, "--allow-domain restricts nothing, because --network on is given too.")
		}
		return nil
	}

	// A user who has asked for a limit relies on it, so no command may run where it does not hold.
	if l.networkChosen {
		l.policy.Require = appendNew(l.policy.Require, jail.Net)
	}
	allowsHosts := namesHosts || l.Gateway.Packages
	// A user who gave only "--network off" has already said no.
	l.AsksForNetwork = allowsHosts || !l.networkGiven
	// On some backends a gateway costs the network guarantee, so ports and git's credentials ask for one only
	// if the user accepts that.
	usesGateway := len(l.allowPorts) > 0 || len(l.Published) > 0 || !l.Credentials.IsEmpty()
	acceptsCost := usesGateway && slices.Contains(l.acceptOpen, jail.Net)
	l.policy.WantsGateway = allowsHosts || acceptsCost
	return nil
}
