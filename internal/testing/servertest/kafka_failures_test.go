package servertest

import (
	"bytes"
	"encoding/binary"
	"io"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keel/keel/io/kafka"
)

// newBrokerProxy returns a proxy that names itself as the broker, and cuts every second large answer in half.
func newBrokerProxy(t *testing.T, broker string) (_ net.Listener, largeAnswers *atomic.Int64) {
	t.Helper()
	largeAnswers = &atomic.Int64{}
	inMetadata := func(address string) []byte {
		return binary.BigEndian.AppendUint32([]byte("127.0.0.1"), uint32(netip.MustParseAddrPort(address).Port()))
	}
	answer := func(client, server net.Conn) {
		defer client.Close()
		for size := make([]byte, 4); ; {
			if _, err := io.ReadFull(server, size); err != nil {
				return
			}
			body := make([]byte, binary.BigEndian.Uint32(size))
			if _, err := io.ReadFull(server, body); err != nil {
				return
			}
			whole := slices.Concat(size, bytes.ReplaceAll(body, inMetadata(broker), inMetadata(client.LocalAddr().String())))
			if len(body) > 100_000 && largeAnswers.Add(1)%2 == 0 {
				_, _ = client.Write(whole[:len(whole)/2])
				return
			}
			_, _ = client.Write(whole)
		}
	}
	return listen(t, func(client net.Conn) {
		server := must(net.Dial("tcp", broker))
		go func() { _, _ = io.Copy(server, client); _ = server.Close() }()
		go answer(client, server)
	}), largeAnswers
}

func TestKafkaLostConnections(t *testing.T) {
	k, e := newTopic(t, 1), newConnectedEngine(t)
	k.producer = k.newClient(kgo.ProducerBatchCompression(kgo.NoCompression()))
	for range 8 {
		k.sendValues(0, strings.Repeat("x", 200_000), strings.Repeat("y", 200_000))
	}
	proxy, largeAnswers := newBrokerProxy(t, k.broker)
	url := "kafka://" + proxy.Addr().String() + "/" + k.name
	requireLines(t, e.Read("", nil, url).SelectExpr("count(*)", "count(DISTINCT offset)", "sum(length(value))"),
		"16,16,3200000")
	if largeAnswers.Load() < 4 {
		t.Errorf("only %d answers were large, so few were cut", largeAnswers.Load())
	}
	opened := must(kafka.Connector{}.Open(t.Context(), url, options{"kafkaconsumer.polltimeoutms": "1000"}))
	check(t, proxy.Close())
	requireError(t, failureOf(t, e.FromSource(opened)), proxy.Addr().String(), "gave up after 1s", "refused")
}
