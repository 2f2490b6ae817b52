"""The role that `arrivals sql` hands out, which reads the public views and nothing else."""

from arrivals.shared.store.database import Connection

# Pass the role's name and password to the block below, which can take no parameters.
_GIVE = "SELECT set_config('arrivals.reader', $1, true), set_config('arrivals.password', $2, true)"
# Make or mend the role. Everyone may by default fill the disk with temporary tables and large
# objects. That is withdrawn unless other people's roles rely on it.
_ENSURE = """
DO $$
DECLARE
    reader text := current_setting('arrivals.reader');
    function regprocedure;
BEGIN
    PERFORM pg_advisory_xact_lock(hashtext('arrivals.migrate'));
    IF NOT EXISTS (SELECT FROM pg_roles WHERE rolname = reader) THEN
        EXECUTE format('CREATE ROLE %I', reader);
    END IF;
    EXECUTE format('ALTER ROLE %I LOGIN CONNECTION LIMIT 30 PASSWORD %L',
        reader, current_setting('arrivals.password'));
    EXECUTE format('ALTER ROLE %I SET default_transaction_read_only = on', reader);
    EXECUTE format('GRANT CONNECT ON DATABASE %I TO %I', current_database(), reader);
    EXECUTE format('GRANT SELECT ON public.observations, public.feed_status TO %I', reader);
    IF current_setting('is_superuser')::boolean AND NOT EXISTS (
        SELECT FROM pg_roles WHERE rolcanlogin AND NOT rolsuper AND rolname <> reader)
    THEN
        EXECUTE format('REVOKE TEMPORARY ON DATABASE %I FROM PUBLIC', current_database());
        FOR function IN SELECT oid FROM pg_proc WHERE pronamespace = 'pg_catalog'::regnamespace
            AND proname ~ '^(lo_creat|lo_from_bytea|pg_logical_emit_message)'
        LOOP
            EXECUTE format('REVOKE EXECUTE ON FUNCTION %s FROM PUBLIC', function);
        END LOOP;
    END IF;
END $$
"""


async def ensure(connection: Connection, name: str, password: str) -> None:
    async with connection.transaction():
        await connection.execute(_GIVE, name, password)
        await connection.execute(_ENSURE)
