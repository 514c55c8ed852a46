# The default policy. Each role may do all that the one before it may.
#
# The key alone decides the tenant and the viewer, so no policy can open another tenant's records.
package recallplan.authz

reader := {
	"connect",
	"search",
	"records.read",
	"principles.read",
	"values.read",
	"graph.read",
	"tables.read",
	"options.read",
	"options.plan",
}

writer := reader | {
	"records.write",
	"records.delete",
	"values.write",
	"graph.write",
	"tables.write",
}

brain_admin := writer | {"principles.write", "options.write", "tables.delete"}

default allow := false

allow if {
	input.subject.role == "reader"
	input.action in reader
}

allow if {
	input.subject.role == "writer"
	input.action in writer
}

allow if {
	input.subject.role == "brain_admin"
	input.action in brain_admin
}
