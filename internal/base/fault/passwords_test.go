package fault

import "testing"

func TestALoginModuleInAURLIsHidden(t *testing.T) {
	const start = "kafka://host/t?kafka.sasl.jaas.config="
	for _, login := range []string{"M+required+password%3D%22a%22%3B", `M required password = "a b";`} {
		if got := HidePasswords(start + login + "&minPartitions=2"); got != start+"***&minPartitions=2" {
			t.Errorf("got %s", got)
		}
	}
}
