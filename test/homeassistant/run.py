"""Runs Home Assistant with only the integrations in configuration.yaml, and prints an access token.

`hass` would add the frontend and everything that it depends on, fetch their
requirements, and on any fault fall back to port 8123 on every interface.
"""

import asyncio
import logging
import sys
from datetime import timedelta

from homeassistant import bootstrap, config, config_entries, core, core_config, loader
from homeassistant.auth.models import TOKEN_TYPE_LONG_LIVED_ACCESS_TOKEN
from homeassistant.setup import async_setup_component


async def access_token(hass):
    user = await hass.auth.async_create_user("Reactor", group_ids=["system-admin"])
    refresh = await hass.auth.async_create_refresh_token(
        user,
        client_name="Reactor",
        token_type=TOKEN_TYPE_LONG_LIVED_ACCESS_TOKEN,
        access_token_expiration=timedelta(days=1),
    )
    return hass.auth.async_create_access_token(refresh)


async def main(folder):
    hass = core.HomeAssistant(folder)
    hass.config.skip_pip = True
    loader.async_setup(hass)
    settings = await config.async_hass_config_yaml(hass)
    hass.config_entries = config_entries.ConfigEntries(hass, settings)
    await bootstrap.async_load_base_functionality(hass)
    await core_config.async_process_ha_core_config(hass, {"time_zone": "UTC"})
    for domain in ["homeassistant", *(key.split()[0] for key in settings)]:
        if not await async_setup_component(hass, domain, settings):
            sys.exit(f"{domain} could not be set up")
    await hass.async_start()
    await hass.async_block_till_done()
    print("TOKEN", await access_token(hass), flush=True)
    await asyncio.Event().wait()


logging.basicConfig(level=logging.WARNING)
asyncio.run(main(sys.argv[1]))
