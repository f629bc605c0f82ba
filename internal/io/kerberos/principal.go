package kerberos

import (
	"context"
	"net"
	"strings"
	"time"
)

const lookUpLimit = 5 * time.Second

// ServicePrincipal replaces _HOST in a principal such as hive/_HOST@REALM by the name of a host, which may have a port.
// As in Hadoop the name is in lower case, and an IP address stands for the name that it resolves to.
func ServicePrincipal(pattern, host string) string {
	service, rest, _ := strings.Cut(pattern, "/")
	if instance, _, _ := strings.Cut(rest, "@"); instance != "_HOST" {
		return pattern
	}
	if name, _, err := net.SplitHostPort(host); err == nil {
		host = name
	}
	if net.ParseIP(host) != nil {
		ctx, cancel := context.WithTimeout(context.Background(), lookUpLimit)
		defer cancel()
		if names, err := net.DefaultResolver.LookupAddr(ctx, host); err == nil && len(names) > 0 {
			host = strings.TrimSuffix(names[0], ".")
		}
	}
	return service + "/" + strings.ToLower(host) + strings.TrimPrefix(rest, "_HOST")
}
