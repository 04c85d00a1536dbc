"""Reading a session's settings, which a serverless platform may refuse even given a default."""

from typing import Any

UTC_NAMES = "^((Etc/)?(UTC|UCT|GMT|Universal|Zulu)|Z|[-+]00(:?00)?)$"


def setting(spark: Any, key: str, default: str) -> str:
    """The value of `key`, or `default` where it is not set or the session will not say."""
    try:
        return str(spark.conf.get(key, None) or default)
    except Exception:  # Each platform refuses with an error of its own.
        return default


def time_zone(spark: Any) -> str:
    """No default would be right, so a session that will not say is asked in SQL."""
    try:
        return str(spark.conf.get("spark.sql.session.timeZone"))
    except Exception:
        return str(spark.sql("SELECT current_timezone()").collect()[0][0])


def has_jvm(spark: Any) -> bool:
    """Whether there is a JVM to talk to. A Spark Connect session raises if asked for one."""
    return "_jsparkSession" in vars(spark)
