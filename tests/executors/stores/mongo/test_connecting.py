import asyncio
import socket
import subprocess
import sys
import traceback
from collections import OrderedDict
from contextlib import closing

import pytest
from motor.motor_asyncio import AsyncIOMotorClient
from pymongo import AsyncMongoClient, MongoClient
from pymongo.errors import InvalidOperation

from executors.stores.mongo import schema
from retrieval import AsyncMemory, DeadlineError, InputError, Memory, Settings, StoreError
from tests import servers
from tests.executors.stores.mongo.support import failing, ids, with_options
from tests.servers.process import run_server
from tests.toy_models import store_of

PASSWORD = "hunter2"


@pytest.fixture
def nowhere():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        return f"127.0.0.1:{reserved.getsockname()[1]}"


def everything_said(error):
    """The text of an error and all its causes, even hidden ones: error reporters collect those."""
    chain = [error]
    while earlier := chain[-1].__cause__ or chain[-1].__context__:
        chain.append(earlier)
    return "".join(f"{each!r}{traceback.format_exception_only(each)}" for each in chain)


def test_an_unreachable_server_fails_after_five_seconds_without_the_password(nowhere):
    with pytest.raises(StoreError, match=f"cannot reach MongoDB: {nowhere}.*Timeout: 5.0s") as info:
        Memory(f"mongodb://ana:{PASSWORD}@{nowhere}/db")
    assert PASSWORD not in everything_said(info.value)


def test_the_addresss_own_timeout_is_honoured_by_the_async_driver_too(nowhere):
    memory = AsyncMemory(f"mongodb://ana:{PASSWORD}@{nowhere}/db?serverselectiontimeoutms=200")
    with pytest.raises(StoreError, match=r"cannot reach MongoDB.*Timeout: 0\.2s"):
        asyncio.run(memory.count())
    assert PASSWORD not in repr(vars(store_of(memory)))


def test_a_wrong_password_is_not_repeated(standalone):
    with pytest.raises(StoreError, match="Authentication failed") as info:
        Memory(standalone.replace("//", f"//ana:{PASSWORD}@"))
    assert PASSWORD not in everything_said(info.value)


@pytest.mark.parametrize(
    "form",
    [
        "mongodb://ana:{password}@{host}",
        "mongodb://ana:{password}@{host}/?w=1",
        "mongodb://ana:a/{password}@{host}/db",
        "mongodb://ana:a@{password}@{host}/db",
        "mongodb://ana:{password}%zz@{host}/db",
        "mongodb://ana:{password}@{host}/memory.db",
        "mongodb://{host}/db?{password}",
        "mongodb:{password}",
    ],
)
def test_a_malformed_address_is_explained_and_not_quoted(nowhere, form):
    with pytest.raises(InputError, match="must name its database") as info:
        Memory(form.format(password=PASSWORD, host=nowhere))
    assert PASSWORD not in everything_said(info.value)


@pytest.mark.parametrize("option", ["tlsCAFile", "tlsCertificateKeyFile"])
def test_a_missing_tls_file_is_named(nowhere, tmp_path, option):
    with pytest.raises(InputError, match=f"TLS file .*{option.lower()}") as info:
        Memory(f"mongodb://ana:{PASSWORD}@{nowhere}/db?{option}={tmp_path}/missing.pem")
    assert PASSWORD not in everything_said(info.value)


def test_a_user_who_may_only_read_can_search(stack, open_memory, database_at):
    # The server is stopped last, because closing a client waits for a missing server.
    server = stack.enter_context(run_server("mongod", "--auth"))
    first_user = database_at(f"mongodb://{server.address}/admin")
    first_user.command("createUser", "root", pwd=PASSWORD, roles=["root"])
    address = f"mongodb://{{}}:{PASSWORD}@{server.address}/db?authSource=admin".format
    admin = database_at(address("root")).client.admin
    admin.command("createUser", "reader", pwd=PASSWORD, roles=[{"role": "read", "db": "db"}])
    open_memory(address("root")).add("blue kettle", id="a")
    for budget in (1 << 30, 1):
        reader = open_memory(address("reader"), settings=Settings(memory_budget=budget))
        response = reader.search("kettle")
        assert (ids(response), response.degraded) == (["a"], None)
    with pytest.raises(StoreError, match="not authorized"):
        reader.add("red teapot")
    with pytest.raises(StoreError, match=r"Authentication failed.*\?authSource=admin"):
        Memory(address("reader").removesuffix("?authSource=admin"))


def test_a_server_that_goes_away_fails_every_operation_clearly(open_memory):
    with servers.replica_set(nodes=1) as deployment:
        memory = open_memory(with_options(deployment.uri("db"), serverSelectionTimeoutMS=300))
        memory.add("kettle")
        assert memory.search("kettle").hits
    for operation in (memory.search, memory.add, memory.get, memory.delete):
        with pytest.raises(StoreError, match="cannot reach MongoDB"):
            operation("kettle")


def test_our_client_is_closed_and_the_callers_is_not(standalone, database_at):
    with Memory(standalone, embedder=None) as memory:
        ours = store_of(memory)._driver.database
    with pytest.raises(InvalidOperation):
        ours.command("ping")
    theirs = database_at(standalone)
    Memory(theirs, embedder=None).close()
    assert theirs.command("ping")["ok"]


@pytest.mark.parametrize("client_type", [AsyncMongoClient, AsyncIOMotorClient, MongoClient])
def test_async_memory_takes_any_drivers_database_and_leaves_it_open(replicated, client_type):
    async def use():
        client = client_type(replicated)
        for count in (1, 2):
            async with AsyncMemory(client.get_default_database(), embedder=None) as memory:
                await memory.add("blue kettle")
                assert len((await memory.search("kettle")).hits) == count
        if closed := client.close():
            await closed

    asyncio.run(use())


def test_the_callers_codec_and_unacknowledged_writes_do_not_apply(
    replicated, database_at, commands, open_memory
):
    odd = {"w": 0, "tz_aware": True, "document_class": OrderedDict, "readPreference": "secondary"}
    memory = open_memory(database_at(replicated, **odd))
    id = memory.add("blue kettle", time="2026-03-09T10:00Z")
    assert commands.sent[-1]["writeConcern"] == {"w": "majority", "wtimeout": 10_000}
    assert memory.get(id).time.hour == 10
    assert ids(memory.search("kettle")) == [id]


def test_a_write_concern_that_the_caller_chose_is_kept(
    replicated, database_at, commands, open_memory
):
    open_memory(database_at(replicated, w=1)).add("blue kettle")
    assert commands.sent[-1]["writeConcern"] == {"w": 1}


def test_what_is_not_a_usable_database_is_refused(standalone, database_at):
    database = database_at(standalone)
    for wrong in (database.client, database.notes, None, 7):
        with pytest.raises(InputError, match="a driver's database"):
            Memory(wrong)
    with closing(AsyncIOMotorClient(standalone, connect=False)) as motor:
        for client in (motor, AsyncMongoClient(standalone, connect=False)):
            with pytest.raises(InputError, match="AsyncMemory"):
                Memory(client.get_default_database())


def test_a_first_use_that_times_out_does_not_close_the_store_under_others(standalone):
    async def use():
        memory = AsyncMemory(with_options(standalone, appName="slow"), embedder=None)
        hurried, patient = memory.search("kettle", timeout=0.05), memory.add("kettle")
        results = await asyncio.gather(hurried, patient, return_exceptions=True)
        assert isinstance(results[0], DeadlineError)
        assert ids(await memory.search("kettle")) == [results[1]]
        await memory.close()

    with failing(standalone, "slow", ["find"], {"times": 2}, blockConnection=True, blockTimeMS=500):
        asyncio.run(use())


def test_a_newer_format_is_refused_untouched(blank, database_at, commands):
    database = database_at(blank)
    Memory(database).close()
    database[schema.SETTINGS].update_one({"_id": "format"}, {"$inc": {"version": 1}})
    commands.sent.clear()
    with pytest.raises(StoreError, match=r"format 3.*upgrade"):
        Memory(database)
    assert set(commands.names) == {"hello", "find"}


@pytest.mark.parametrize("name", [schema.RECORDS, schema.SETTINGS])
def test_a_foreign_collection_is_refused_untouched(blank, database_at, name):
    database = database_at(blank)
    database[name].insert_one({"_id": "format", "version": 1})
    with pytest.raises(StoreError, match=f"{name} is not part of a recallplan store"):
        Memory(database)
    assert database.list_collection_names() == [name]
    assert list(database[name].index_information()) == ["_id_"]


def test_a_collection_that_ignores_case_is_refused(blank, database_at):
    database = database_at(blank)
    database.create_collection(schema.RECORDS, collation={"locale": "en", "strength": 1})
    with pytest.raises(StoreError, match="not part of a recallplan store"):
        Memory(database)


def test_a_store_shares_a_database_and_survives_a_crash_while_being_created(
    blank, database_at, open_memory
):
    database = database_at(blank)
    database.records.insert_one({"text": "theirs"})
    crash = failing(blank, "crash", ["createIndexes"], {"skip": 1}, closeConnection=True)
    with crash, pytest.raises(StoreError):
        Memory(with_options(blank, appName="crash"))
    open_memory(blank).add("ours")
    assert "by_namespace" in database[schema.STATE].index_information()
    assert database.records.count_documents({}) == 1


def test_users_of_a_file_do_not_import_pymongo():
    program = (
        "import sys, retrieval; retrieval.Memory(':memory:', embedder=None).search('x'); "
        "assert not {'pymongo', 'bson', 'motor'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
