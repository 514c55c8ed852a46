"""What an agent might go through, on three topics and on none."""

FLAKY = [
    "The login test failed at random because it slept for two seconds instead of waiting.",
    "A flaky checkout test passed on retry; the cause was a race with a background job.",
    "Tests failed intermittently in CI because they shared one temporary folder.",
    "The search test was flaky since it depended on the order in which tests ran.",
    "An end-to-end test timed out now and then, until we waited for the element to appear.",
    "Retrying the flaky test only hid a race condition in the test setup.",
    "A unit test failed sporadically around midnight because it read the real clock.",
    "We fixed a flaky integration test by seeding its random generator.",
]
MIGRATIONS = [
    "A database migration locked the orders table for ten minutes in production.",
    "Adding an index during the schema migration blocked all writes to the database.",
    "The migration dropped a column that the old release was still reading.",
    "We split the schema migration into small batches and the database stayed responsive.",
    "A migration with no rollback script left the production database half changed.",
    "Rehearsing the migration on a copy of the database showed that it would take hours.",
    "Renaming a column in one migration broke queries until the deploy finished.",
]
REFUNDS = [
    "An angry customer calmed down once I apologised and refunded the double charge.",
    "The customer complained again because the refund took two weeks to arrive.",
    "I promised a customer a refund that policy did not allow, and they were upset.",
    "Explaining the refund timeline up front stopped the customer from writing back.",
    "A customer disputed the charge after we ignored their refund request.",
    "Offering store credit instead of a refund annoyed a loyal customer.",
]
NOISE = [
    "The sourdough needed another hour to rise.",
    "A heron stood in the canal all morning.",
    "Jupiter has dozens of small moons.",
    "The violin was out of tune after the flight.",
    "Snow closed the mountain pass in April.",
    "The museum shows Roman coins on the second floor.",
    "Her marathon time improved by six minutes.",
    "Tomatoes ripen faster beside a south wall.",
    "The chess game ended in a stalemate.",
    "Portuguese has two verbs for being.",
    "The bicycle chain needs oil.",
    "Parliament voted on the fishing quota.",
]
CHORES = [  # unrelated too, but all from one line of work
    "The CSS grid collapsed on narrow screens.",
    "Our TLS certificate expired over the weekend.",
    "The Docker image grew to three gigabytes.",
    "A regular expression took minutes on one long line.",
    "The README named a flag that no longer exists.",
    "Rebasing the branch produced forty conflicts.",
    "The mobile app drained the battery while idle.",
    "Logs filled the disk of the mail server.",
    "The compiler warned of an unused variable.",
    "A DNS record pointed at the old load balancer.",
    "The PDF export lost its fonts.",
    "An API key was pasted into the team chat.",
]
